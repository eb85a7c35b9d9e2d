// Follows host.c. The host's own runtime does its waits, and tasks.py hears of each.

#ifdef __cplusplus
extern "C" {
#endif
void grade_GOMP_await_children(int), grade_GOMP_await_team(int);
void grade_GOMP_open_group(void), grade_GOMP_await_group(void);

// None of these functions has more arguments. Those that it lacks are passed on unused.
#define GRADE_AROUND(name, before, after) \
    GRADE_W __real_##name(GRADE_TAGS, GRADE_W); \
    GRADE_W __wrap_##name(GRADE_TAGS, GRADE_W k) { \
        GRADE_W result; \
        before; \
        result = __real_##name(a, b, c, d, e, f, g, h, i, j, k); \
        after; \
        return result; \
    }
#define GRADE_TEAM(depth) GRADE_TELL(grade_GOMP_await_team(grade_level() + depth))
#define GRADE_OPEN GRADE_TELL(grade_GOMP_open_group())
#define GRADE_CLOSE GRADE_TELL(grade_GOMP_await_group())

GRADE_AROUND(GOMP_taskwait, GRADE_TELL(grade_GOMP_await_children(grade_level())), )
GRADE_AROUND(GOMP_taskgroup_start, GRADE_OPEN, )
GRADE_AROUND(GOMP_taskgroup_end, , GRADE_CLOSE)
GRADE_AROUND(GOMP_taskloop, GRADE_OPEN, GRADE_CLOSE)
GRADE_AROUND(GOMP_taskloop_ull, GRADE_OPEN, GRADE_CLOSE)

// We do not see when a host task starts, so what it depends on is over as soon as it is made.
GRADE_AROUND(GOMP_task, if (g & 8) GRADE_TELL(grade_GOMP_await_depend((void *)h)), )
void __wrap_GOMP_taskwait_depend(void *depend) {
    __real_GOMP_taskwait_depend(depend);
    GRADE_TELL(grade_GOMP_await_depend(depend));
}

// A second barrier keeps a fast thread's next task out of a slow thread's wait.
#define GRADE_BARRIER(name) \
    GRADE_AROUND(name, , GRADE_TEAM(0); __real_GOMP_barrier(a, b, c, d, e, f, g, h, i, j, k))
GRADE_BARRIER(GOMP_barrier)
GRADE_BARRIER(GOMP_loop_end)
GRADE_BARRIER(GOMP_sections_end)
GRADE_AROUND(GOMP_barrier_cancel, , GRADE_TEAM(0))
GRADE_AROUND(GOMP_loop_end_cancel, , GRADE_TEAM(0))
GRADE_AROUND(GOMP_sections_end_cancel, , GRADE_TEAM(0))

#define GRADE_PARALLEL(name) GRADE_AROUND(name, , GRADE_TEAM(1))
GRADE_PARALLEL(GOMP_parallel)
GRADE_PARALLEL(GOMP_parallel_reductions)
GRADE_PARALLEL(GOMP_parallel_sections)
GRADE_PARALLEL(GOMP_parallel_loop_static)
GRADE_PARALLEL(GOMP_parallel_loop_dynamic)
GRADE_PARALLEL(GOMP_parallel_loop_guided)
GRADE_PARALLEL(GOMP_parallel_loop_runtime)
GRADE_PARALLEL(GOMP_parallel_loop_nonmonotonic_dynamic)
GRADE_PARALLEL(GOMP_parallel_loop_nonmonotonic_guided)
GRADE_PARALLEL(GOMP_parallel_loop_nonmonotonic_runtime)
GRADE_PARALLEL(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
#ifdef __cplusplus
}
#endif
