// Makes Intel's CPU device pass for a GPU. It is included in front of each file, since a file of
// its own would take as long to compile as the submission.

#pragma once
#include <sycl/sycl.hpp>

// The symbols below, and the one that marks a launch, are private to this release.
#if __INTEL_LLVM_COMPILER / 100 != 202503
#error "this is not release 2025.3 of icpx"
#endif

#ifndef __SYCL_DEVICE_ONLY__
#include <time.h>

#include "stand_in.h"

// The library's own method, as a function that takes the object first.
#define GRADE_REAL(symbol, ...) ((__VA_ARGS__)dlsym(RTLD_NEXT, symbol))
#define GRADE_OWN __attribute__((weak))

namespace sycl {
inline namespace _V1 {

GRADE_OWN bool device::is_gpu() const { return true; }
GRADE_OWN bool device::is_cpu() const { return false; }

GRADE_OWN bool device::has(aspect wanted) const {
    if (wanted == aspect::gpu || wanted == aspect::cpu) return wanted == aspect::gpu;
    auto real = GRADE_REAL("_ZNK4sycl3_V16device3hasENS0_6aspectE", bool (*)(const device *, aspect));
    return real(this, wanted);
}

GRADE_OWN std::vector<device> platform::get_devices(info::device_type type) const {
    auto real = GRADE_REAL("_ZNK4sycl3_V18platform11get_devicesENS0_4info11device_typeE",
                           std::vector<device> (*)(const platform *, info::device_type));
    grade_doubt("This may be looking for a make of device that is not here.");
    return real(this, type == info::device_type::gpu ? info::device_type::cpu : type);
}

GRADE_OWN std::vector<device> device::get_devices(info::device_type type) {
    return platform().get_devices(type);
}

GRADE_OWN std::vector<platform> platform::get_platforms() {
    grade_doubt("This may be looking for a make of device that is not here.");
    return {platform()};
}

GRADE_OWN device detail::select_device(const std::function<int(const device &)> &score) {
    device only = GRADE_REAL("_ZN4sycl3_V16detail13select_deviceERKSt8functionIFiRKNS0_6deviceEEE",
                             device (*)(decltype(score)))([](const device &) { return 1; });
    if (score(only) < 0) grade_lack("a selector that turns down the only device");
    return only;
}

}  // namespace _V1
}  // namespace sycl

// Work is done before its submission returns, or a missing wait would give marks by chance.
// The wait has an end, because the work may be held up by something that the host does next.
static sycl::event grade_finished(sycl::event sent) {
    timespec pause = {0, 50'000};
    for (int turn = 0; turn < 10'000; turn++, nanosleep(&pause, nullptr))
        if (sent.get_info<sycl::info::event::command_execution_status>() ==
            sycl::info::event_command_status::complete) break;
    return sent;
}

// The arguments of these methods all travel as words, so one form fits all.
#define GRADE_WORDS long a, long b, long c, long d, long e, long f
#define GRADE_WAITS(name, symbol)                                                                \
    sycl::event name(GRADE_WORDS) __asm__(symbol);                                               \
    GRADE_OWN sycl::event name(GRADE_WORDS) {                                                    \
        return grade_finished(GRADE_REAL(symbol, decltype(&name))(a, b, c, d, e, f));            \
    }
#define GRADE_COPY(arguments) "_ZN4sycl3_V15queue6mem" arguments "RKNS0_6detail13code_locationE"
GRADE_WAITS(grade_submit, "_ZNK4sycl3_V15queue22submit_with_event_implERKNS0_6detail19type_erased_"
                          "cgfo_tyERKNS2_2v114SubmissionInfoERKNS2_13code_locationEb")
GRADE_WAITS(grade_copy, GRADE_COPY("cpyEPvPKvm"))
GRADE_WAITS(grade_copy_after_one, GRADE_COPY("cpyEPvPKvmNS0_5eventE"))
GRADE_WAITS(grade_copy_after_all, GRADE_COPY("cpyEPvPKvmRKSt6vectorINS0_5eventESaIS6_EE"))
GRADE_WAITS(grade_set, GRADE_COPY("setEPvim"))
GRADE_WAITS(grade_set_after_one, GRADE_COPY("setEPvimNS0_5eventE"))
GRADE_WAITS(grade_set_after_all, GRADE_COPY("setEPvimRKSt6vectorINS0_5eventESaIS4_EE"))

// What get_info<info::device::device_type>() comes to.
sycl::info::device_type grade_device_type(const sycl::device *) __asm__(
    "_ZNK4sycl3_V16device13get_info_implINS0_4info6device11device_typeEEENS0_6detail"
    "11ABINeutralTINS6_19is_device_info_descIT_E11return_typeEE4typeEv");
GRADE_OWN sycl::info::device_type grade_device_type(const sycl::device *) {
    return sycl::info::device_type::gpu;
}

__attribute__((constructor)) static void grade_require_device() {
    auto real = GRADE_REAL("_ZN4sycl3_V18platform13get_platformsEv", std::vector<sycl::platform> (*)());
    if (real().empty()) grade_missing("SYCL needs Intel's CPU runtime, which does not load.");
}

#undef REAL
#endif

#define gpu_selector_v default_selector_v
#define gpu_selector default_selector
