// Makes GCC's host fallback pass for one device, number 0. The host is then number 1.

#define _GNU_SOURCE
#include <stddef.h>

#include "stand_in.h"

#undef omp_get_thread_num
#include <omp.h>

enum { HOST = 1, FALLBACK = -2, NOWAIT = 1 };  // the last two are libgomp's

static int regions, has_asked_for_thread;

// A launch is heard by the harness's function of this name, and `if(0)` must go around that.
void __wrap_GOMP_target_ext(int device, void (*body)(void *), size_t count, void **addresses,
                            size_t *sizes, unsigned short *kinds, unsigned flags, void **depend,
                            void **arguments) {
    int is_launch = device != FALLBACK && device != HOST;
    __typeof__(&__wrap_GOMP_target_ext) run = is_launch
        ? dlsym(RTLD_DEFAULT, "__wrap_GOMP_target_ext") : dlsym(RTLD_NEXT, "GOMP_target_ext");
    __sync_fetch_and_add(&regions, is_launch);
    run(device, body, count, addresses, sizes, kinds, flags & ~NOWAIT, depend, arguments);
    __sync_fetch_and_sub(&regions, is_launch);
    if (has_asked_for_thread)
        grade_doubt("A target region asks for its thread's number, and here a team has one thread.");
}

// The program's own calls come here, and those that GCC writes for a loop do not.
int grade_thread_number(void) {
    has_asked_for_thread |= regions > 0;
    return omp_get_thread_num();
}

int omp_get_num_devices(void) { return 1; }
int omp_get_initial_device(void) { return HOST; }
int omp_is_initial_device(void) { return !regions; }
int omp_get_device_num(void) { return regions ? 0 : HOST; }

// To libgomp, which has no device, the host is number 0.
static int real(int device) { return device == HOST ? 0 : device; }

void *omp_target_alloc(size_t size, int device) {
    return REAL(omp_target_alloc)(size, real(device));
}

void omp_target_free(void *pointer, int device) { REAL(omp_target_free)(pointer, real(device)); }

int omp_target_is_present(const void *pointer, int device) {
    grade_doubt("This asks whether an array is on the device, and here every array is.");
    return 1;
}

int omp_target_memcpy(void *to, const void *from, size_t size, size_t to_offset,
                      size_t from_offset, int to_device, int from_device) {
    return REAL(omp_target_memcpy)(to, from, size, to_offset, from_offset, real(to_device),
                                   real(from_device));
}

int omp_target_memcpy_rect(void *to, const void *from, size_t size, int rank, const size_t *volume,
                           const size_t *to_offsets, const size_t *from_offsets,
                           const size_t *to_shape, const size_t *from_shape, int to_device,
                           int from_device) {
    return REAL(omp_target_memcpy_rect)(to, from, size, rank, volume, to_offsets, from_offsets,
                                        to_shape, from_shape, real(to_device), real(from_device));
}

int omp_target_associate_ptr(const void *host, const void *memory, size_t size, size_t offset,
                             int device) {
    grade_lack("omp_target_associate_ptr");
    return -1;
}
