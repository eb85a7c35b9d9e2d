// Whether the other threads can only wait for this one: asleep on a lock, spinning or polling.
//
// Each is judged by the CPU time and the turns on a core that it has had, and not by the clock.

#include <stdint.h>
#include <time.h>

#include "others.h"

struct effort { uint64_t nanoseconds, turns; };
// A thread that has had either, and has not come to its arithmetic, is taken to spin.
static const struct effort LONG_SPIN = {20000000, 12}, SHORT_SPIN = {500000, 2};

enum { WATCHED = 64 };
struct watch {
    struct effort patience;
    struct { int thread; struct effort first; } threads[WATCHED];
    int awaited, is_any_running;  // at the last look
    int idle_looks;  // at which all the awaited threads slept
};

static struct effort effort_of(int thread) {
    struct timespec used = {0};
    clock_gettime(~(unsigned)thread << 3 | 6, &used);  // Linux's number for its CPU clock
    struct effort effort = {used.tv_sec * 1000000000ull + used.tv_nsec};
    char status[8192];
    read_about(thread, "/status", status, sizeof status);
    for (const char *at = status; (at = strstr(at, "ctxt_switches:"));)
        effort.turns += atol(at += strlen("ctxt_switches:"));
    return effort;
}

static int has_spun(struct watch *watch, int thread) {
    struct effort now = effort_of(thread);
    for (int n = 0; n < WATCHED; n++) {
        struct effort *first = &watch->threads[n].first;
        if (!watch->threads[n].thread) watch->threads[n].thread = thread, *first = now;
        if (watch->threads[n].thread == thread)
            return now.nanoseconds >= first->nanoseconds + watch->patience.nanoseconds
                || now.turns >= first->turns + watch->patience.turns;
    }
    return 1;
}

// For a lock, a barrier or another's end.
static int is_blocked(int thread, const char *call, void *state) {
    return *call && atoi(call) == SYS_futex;
}

// It passes every thread, so that the efforts of all are measured side by side.
static int note_if_awaited(int thread, const char *call, void *state) {
    struct watch *watch = state;
    if (is_blocked(thread, call, NULL) || has_spun(watch, thread)) return 1;
    watch->awaited++;
    watch->is_any_running |= !strcmp(call, "running");
    return 1;
}

static int are_others_waiting(struct watch *watch) {
    watch->awaited = watch->is_any_running = 0;
    int is_listed = all_others(note_if_awaited, watch);
    watch->idle_looks += !watch->is_any_running;
    return is_listed && !watch->awaited;
}
