// Goes in front of the program. What is meant for the host stays here, as under `if(0)`.

#include <stddef.h>  // as other compilers' omp.h does
#ifdef __cplusplus
extern "C" {
#endif
#define GRADE_W __UINT64_TYPE__
#define GRADE_TABLE GRADE_W n, void *hosts, void *sizes, void *kinds
#define GRADE_TAGS GRADE_W a, GRADE_W b, GRADE_W c, GRADE_W d, GRADE_W e, \
                   GRADE_W f, GRADE_W g, GRADE_W h, GRADE_W i, GRADE_W j
int grade_default_device(void) __asm__("omp_get_default_device");
int grade_devices(void) __asm__("omp_get_num_devices");
int grade_level(void) __asm__("omp_get_level");
int grade_in_final(void) __asm__("omp_in_final");
void __real_GOMP_taskwait_depend(void *), grade_GOMP_await_depend(void *);

static volatile int grade_has_deferred;  // until then, the worker need not hear of waits
#define GRADE_TELL(call) (grade_has_deferred ? call : (void)0)

void grade_GOACC_parallel_keyed(int, void (*)(void *), GRADE_TABLE, GRADE_TAGS);
void __wrap_GOACC_parallel_keyed(int flags, void (*body)(void *), GRADE_TABLE, GRADE_TAGS) {
    if (flags & 1)
        grade_GOACC_parallel_keyed(flags, body, n, hosts, sizes, kinds, a, b, c, d, e, f, g, h, i, j);
    else body(hosts);
}

// The GPU's number, or -1 for the host. Also waits for the host tasks that it depends on.
static int grade_gpu(int device, void *depend) {
    if (depend) __real_GOMP_taskwait_depend(depend);
    if (device == -1) device = grade_default_device();
    if (device == 0 || (device > 0 && device < grade_devices())) return device;
    if (depend) GRADE_TELL(grade_GOMP_await_depend(depend));
    return -1;
}

// The lowest flag is `nowait`, which means nothing inside a final task.
static int grade_flags(int flags) {
    if (grade_in_final()) flags &= ~1;
    if (flags & 1) grade_has_deferred = 1;
    return flags;
}

void grade_GOMP_target_ext(int, void *, GRADE_TABLE, int, void *, GRADE_W, void *);
void __real_GOMP_target_ext(int, void *, GRADE_TABLE, int, void *, void *);
void __wrap_GOMP_target_ext(int device, void *body, GRADE_TABLE, int flags, void *depend, void *more) {
    if ((device = grade_gpu(device, depend)) < 0)
        __real_GOMP_target_ext(-2, body, n, hosts, sizes, kinds, 0, 0, more);
    else grade_GOMP_target_ext(device, body, n, hosts, sizes, kinds,
                               grade_flags(flags), depend, grade_level(), more);
}

void grade_GOMP_target_data_ext(int, GRADE_TABLE);
void __wrap_GOMP_target_data_ext(int device, GRADE_TABLE) {
    grade_GOMP_target_data_ext(grade_gpu(device, 0), n, hosts, sizes, kinds);
}

#define GRADE_STANDS_ALONE(name) \
    void grade_##name(int, GRADE_TABLE, int, void *, GRADE_W); \
    void __wrap_##name(int device, GRADE_TABLE, int flags, void *depend) { \
        if ((device = grade_gpu(device, depend)) >= 0) \
            grade_##name(device, n, hosts, sizes, kinds, grade_flags(flags), depend, grade_level()); \
    }
GRADE_STANDS_ALONE(GOMP_target_update_ext)
GRADE_STANDS_ALONE(GOMP_target_enter_exit_data)

void __wrap_GOMP_offload_unregister_ver(void) {}
#ifdef __cplusplus
}
#endif
