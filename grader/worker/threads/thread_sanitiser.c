// A program that calls a submission under ThreadSanitizer. Its .py file builds and runs it.
// Usage: sanitiser LIBRARY FILE...   Each file holds the bytes of one of the entry's slots.
//
// GCC's OpenMP library waits in ways that the sanitizer cannot see. So the linker sends the
// submission's calls of that library here, and each says what it has put in order.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "others.h"

void __tsan_acquire(void *), __tsan_release(void *);
#define after __tsan_acquire  // what follows comes after all that was `before` this mark
#define before __tsan_release

typedef uintptr_t word;
typedef void Body(void *);
// Whole numbers and pointers all travel as words, so one form fits all.
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g
#define WORDS a, b, c, d, e, f, g

static int is_idle(int thread, const char *call, void *state) { return strcmp(call, "running"); }
#define counted(number, step) __atomic_add_fetch(&number, step, __ATOMIC_RELAXED)

// A pause for the first few pieces of work, so that no one thread gets them all. It goes on until
// another thread takes one, or none is on its way.
static void give_way(void) {
    static int pieces, looks;
    int piece = counted(pieces, 1);
    if (piece > 64) return;
    usleep(5000);
    while (counted(pieces, 0) == piece && !all_others(is_idle, NULL) && counted(looks, 1) < LOOKS)
        usleep(BETWEEN_LOOKS_NS / 1000);
}

// ---- Teams and their barriers

struct team { Body *body; void *data; word start, end, barriers[2], tasks, ordered, copied; };
static struct team alone;
static __thread struct place { struct team *team; int barriers; } own = {&alone};

static void in_team(void *team) {
    struct place outer = own;
    own = (struct place){team};
    after(&own.team->start);
    own.team->body(own.team->data);
    before(&own.team->end);
    own = outer;
}

#define FORK(name) \
    void name(Body *, void *, PARAMETERS); \
    void __wrap_##name(Body *body, void *data, PARAMETERS) { \
        struct team team = {body, data}; \
        before(&team.start); \
        name(in_team, &team, WORDS); \
        after(&team.end), after(&team.tasks); \
    }
FORK(GOMP_parallel)
FORK(GOMP_parallel_sections)
FORK(GOMP_parallel_loop_static)
FORK(GOMP_parallel_loop_dynamic)
FORK(GOMP_parallel_loop_guided)
FORK(GOMP_parallel_loop_runtime)
FORK(GOMP_parallel_loop_nonmonotonic_dynamic)
FORK(GOMP_parallel_loop_nonmonotonic_guided)
FORK(GOMP_parallel_loop_nonmonotonic_runtime)
FORK(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

#define AROUND(name, first, last) \
    word name(PARAMETERS); \
    word __wrap_##name(PARAMETERS) { first; word result = name(WORDS); last; return result; }

// Two marks in turn: a quick thread may reach the next barrier before a slow one has left this.
#define BARRIER(name) \
    AROUND(name, word *mark = &own.team->barriers[own.barriers++ % 2]; before(mark), \
           after(mark); after(&own.team->tasks))
BARRIER(GOMP_barrier)
BARRIER(GOMP_loop_end)
BARRIER(GOMP_sections_end)
AROUND(GOMP_single_copy_start, , if (result) after(&own.team->copied))
AROUND(GOMP_single_copy_end, before(&own.team->copied), )

// ---- Work that goes to whichever thread asks first

#define QUEUE(name) AROUND(name, , if ((char)result) give_way())
QUEUE(GOMP_sections_start)
QUEUE(GOMP_sections_next)

// `ull` is for a loop whose index is a `size_t`.
#define SCHEDULE(kind) \
    QUEUE(GOMP_loop_##kind##_start) QUEUE(GOMP_loop_ull_##kind##_start) \
    QUEUE(GOMP_loop_##kind##_next) QUEUE(GOMP_loop_ull_##kind##_next)
SCHEDULE(dynamic)
SCHEDULE(guided)
SCHEDULE(runtime)
SCHEDULE(nonmonotonic_dynamic)
SCHEDULE(nonmonotonic_guided)
SCHEDULE(nonmonotonic_runtime)
SCHEDULE(maybe_nonmonotonic_runtime)
SCHEDULE(ordered_dynamic)
SCHEDULE(ordered_guided)
SCHEDULE(ordered_runtime)

// ---- Locks

static word critical, atomic;
#define LOCK(take, give, mark) AROUND(take, , after(mark)) AROUND(give, before(mark), )
LOCK(GOMP_critical_start, GOMP_critical_end, &critical)
LOCK(GOMP_critical_name_start, GOMP_critical_name_end, (void *)a)
LOCK(GOMP_atomic_start, GOMP_atomic_end, &atomic)
LOCK(GOMP_ordered_start, GOMP_ordered_end, &own.team->ordered)
LOCK(omp_set_lock, omp_unset_lock, (void *)a)
LOCK(omp_set_nest_lock, omp_unset_nest_lock, (void *)a)
AROUND(omp_test_lock, , if ((int)result) after((void *)a))
AROUND(omp_test_nest_lock, , if ((int)result) after((void *)a))

// ---- Tasks. A wait counts as one for all that have ended, which can only hide a race.

struct task { Body *body; void *data; struct team *team; bool waits; };
enum { HAS_DEPENDENCES = 8 };

static void in_task(void *pointer) {
    struct task *task = *(struct task **)pointer;
    struct place outer = own;
    after(task);
    own.team = task->team;
    if (task->waits) after(&task->team->tasks);
    give_way();
    task->body(task->data);
    before(&task->team->tasks);
    own = outer;
}

void GOMP_task(Body *, void *, void *, long, long, bool, unsigned, void **, int, void *);
void __wrap_GOMP_task(Body *body, void *data, void (*copy)(void *, void *), long size, long unit,
                      bool is_deferred, unsigned flags, void **depend, int priority, void *detach) {
    struct task *task = malloc(sizeof *task);
    void *kept = aligned_alloc(unit, size / unit * unit + unit);
    *task = (struct task){body, kept, own.team, flags & HAS_DEPENDENCES};
    copy ? copy(kept, data) : (void)memcpy(kept, data, size);
    before(task);
    GOMP_task(in_task, &task, NULL, sizeof task, sizeof task, is_deferred, flags, depend, priority,
              detach);
}
AROUND(GOMP_taskwait, , after(&own.team->tasks))
AROUND(GOMP_taskgroup_end, , after(&own.team->tasks))

// ---- The call

enum { NOT_LOADED = 3, THROWN };

const char *__tsan_default_suppressions(void) { return "called_from_lib:libgomp.so\n"; }
void grade_thrown(const char *what) { _exit(THROWN); }

static void *contents(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) _exit(1);
    size_t size = ftell(file);
    void *cells = malloc(size + 1);
    rewind(file);
    if (fread(cells, 1, size, file) != size) _exit(1);
    return cells;
}

int main(int count, char **words) {
    void *library = dlopen(words[1], RTLD_NOW), *slots[count];
    if (!library) _exit(NOT_LOADED);
    for (int index = 2; index < count; index++) slots[index - 2] = contents(words[index]);
    ((void (*)(void **))dlsym(library, "grade_entry"))(slots);
    _exit(0);
}
