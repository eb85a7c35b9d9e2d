// Makes GCC's host device pass for one GPU, of whichever make is asked for.

#define _GNU_SOURCE
#include <openacc.h>

#include "stand_in.h"

enum { HOST_FALLBACK = 1 };  // libgomp's flag, which reaches it inverted

static int regions;

// A launch is heard by the harness's function of this name, and `if(0)` must go around that.
// The rest of the arguments size the launch, and the host never reads them.
void __wrap_GOACC_parallel_keyed(int flags, void (*body)(void *), size_t count, void **addresses,
                                 size_t *sizes, unsigned short *kinds, ...) {
    int is_launch = !(~flags & HOST_FALLBACK);
    __typeof__(&__wrap_GOACC_parallel_keyed) run = is_launch
        ? dlsym(RTLD_DEFAULT, "__wrap_GOACC_parallel_keyed")
        : dlsym(RTLD_NEXT, "GOACC_parallel_keyed");
    __sync_fetch_and_add(&regions, is_launch);
    run(flags, body, count, addresses, sizes, kinds, 0);
    __sync_fetch_and_sub(&regions, is_launch);
}

int acc_on_device(acc_device_t type) {
    return type != acc_device_none && (type == acc_device_host) == !regions;
}

int acc_get_num_devices(acc_device_t type) { return type != acc_device_none; }
acc_device_t acc_get_device_type(void) { return acc_device_nvidia; }
int acc_get_device_num(acc_device_t type) { return 0; }
void acc_set_device_type(acc_device_t type) {}
void acc_set_device_num(int number, acc_device_t type) {}
void acc_init(acc_device_t type) {}
void acc_shutdown(acc_device_t type) {}

size_t acc_get_property(int number, acc_device_t type, acc_device_property_t property) {
    int is_size = property == acc_property_memory || property == acc_property_free_memory;
    return is_size ? (size_t)1 << 30 : 0;
}

const char *acc_get_property_string(int number, acc_device_t type, acc_device_property_t property) {
    return REAL(acc_get_property_string)(0, acc_device_host, property);
}

int acc_is_present(void *pointer, size_t size) {
    grade_doubt("This asks whether an array is on the device, and here every array is.");
    return 1;
}

void acc_map_data(void *host, void *device, size_t size) { grade_lack("acc_map_data"); }
