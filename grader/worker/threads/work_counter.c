// Sees which thread computes on which input, whatever compiled the code. For x86-64 Linux.
//
// A few input cells are tracers: subnormal numbers, at which the processor is asked to trap.
// From there a thread is followed for a few instructions, by trapping at each rounded result.
// Each trap lets its one instruction run, and looks at what came out. Its .py file calls this.

#define _GNU_SOURCE
#include <errno.h>
#include <float.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "instructions.h"
#include "waiting.h"

enum { THREADS = 64, SLOT_BITS = 20, SLOTS = 1 << SLOT_BITS, WIDE = 4, FOLLOWED = 8 };
enum { SITES = 64, NO_SITE = -1 };
enum { STEPS_TO_SWAP = 256 };  // enough for code that is not optimised
enum { TURN = 128, LONG_PAUSE_NS = 20000000, PAUSE_NS = 3000000 };
// The processor's own numbers.
enum { SAW_SUBNORMAL = 1 << 1, MASK_SUBNORMAL = 1 << 8, MASK_ROUNDED = 1 << 12 };
enum { AS_ZERO = 1 << 6 | 1 << 15 };  // subnormal operands and results
enum { MASKS = MASK_SUBNORMAL | MASK_ROUNDED, SINGLE_STEP = 1 << 8, SIMD_EXCEPTION = 19 };

struct { uint64_t instructions, wide, results, sole_results, meetings; } grade_threads[THREADS];
// By the instruction at which the tracer was met. They keep their numbers from round to round.
struct { uint64_t address, instructions, wide, threads; } grade_sites[SITES];
uint64_t grade_results, grade_instructions, grade_tracer_uses, grade_armed;
volatile uint64_t grade_may_overlap;  // until then, the threads have only worked in turn

static struct slot { uint64_t value, threads; } seen[SLOTS] __attribute__((aligned(4096)));
static volatile uint64_t most;  // 0 while nothing is counted
static int nudged;  // a site whose results are changed a little, in a round that counts nothing
static uint64_t left_out;  // a bit for each site that is not counted
static uint64_t head_start;  // what the first thread did before a second one came
static int round_number, next_thread;
static volatile int paused, arrivals;  // of instructions, while another thread was paused
static uint64_t shared_cell;  // into which all their results have gone so far
static struct sigaction earlier[NSIG];

// A handler may not allocate, as the first use of any other kind of thread-local variable does.
static __thread __attribute__((tls_model("initial-exec"))) struct {
    int round_number, number, is_stepping, to_follow, has_company, steps_to_swap;
    int site, is_meeting, is_of_floats;
    uint64_t result;
    struct shape shape;
} own;

// A value counts once for each thread that made it, and once for them all.
static void note(uint64_t value) {
    uint64_t index = ++value * 0x9E3779B97F4A7C15u >> (64 - SLOT_BITS);
    uint64_t mine = (uint64_t)1 << own.number;
    for (;; index = (index + 1) % SLOTS) {
        uint64_t found = __sync_val_compare_and_swap(&seen[index].value, 0, value);
        if (!found || found == value) break;
    }
    uint64_t before = __sync_fetch_and_or(&seen[index].threads, mine);
    if (!before) __sync_fetch_and_add(&grade_results, 1);
    if (before & mine) return;
    __sync_fetch_and_add(&grade_threads[own.number].results, 1);
    if (!before) __sync_fetch_and_add(&grade_threads[own.number].sole_results, 1);
    else if (!(before & (before - 1)))
        __sync_fetch_and_sub(&grade_threads[__builtin_ctzll(before)].sole_results, 1);
}

static int site_at(uint64_t address) {
    int site = 0;
    for (; site < SITES - 1; site++) {
        __sync_val_compare_and_swap(&grade_sites[site].address, 0, address);
        if (grade_sites[site].address == address) break;
    }
    return site;
}

static int is_counted(void) { return nudged == NO_SITE && !(left_out >> own.site & 1); }

static void pass_on(int number, siginfo_t *details, void *context) {
    if (earlier[number].sa_flags & SA_SIGINFO)
        return earlier[number].sa_sigaction(number, details, context);
    sigaction(number, &earlier[number], NULL);
    raise(number);
}

static void await_tracer(mcontext_t *machine) {
    machine->fpregs->mxcsr |= MASKS;
    machine->fpregs->mxcsr &= ~(MASK_SUBNORMAL | SAW_SUBNORMAL | AS_ZERO);
}

// Two threads that compute at once overlap, unless both are in an atomic update of one cell:
// then one of them has to start again. So each is stepped on, to see where its result goes.
static void end_search(mcontext_t *machine, uint64_t cell) {
    own.steps_to_swap = 0;
    machine->gregs[REG_EFL] &= ~SINGLE_STEP;
    __sync_val_compare_and_swap(&shared_cell, 0, cell);
    if (!cell || cell != shared_cell) grade_may_overlap = 1;
}

static void search_for_swap(mcontext_t *machine) {
    uint64_t cell = swapped_into(machine, own.result);
    machine->gregs[REG_EFL] |= SINGLE_STEP;
    if (cell || is_system_call(machine) || !--own.steps_to_swap) end_search(machine, cell);
}

static void before_instruction(int number, siginfo_t *details, void *state) {
    mcontext_t *machine = &((ucontext_t *)state)->uc_mcontext;
    unsigned settings = machine->fpregs->mxcsr;
    if (machine->gregs[REG_TRAPNO] != SIMD_EXCEPTION || (settings & MASKS) == MASKS)
        return pass_on(number, details, state);
    machine->fpregs->mxcsr |= MASKS;
    if (own.steps_to_swap) end_search(machine, 0);
    if (grade_instructions >= most) return;
    if (own.round_number != round_number)
        own.round_number = round_number, own.to_follow = 0, own.number = -1;
    int has_tracer = settings & SAW_SUBNORMAL;
    // A new thread, whose maker was being followed.
    if (!has_tracer && !own.to_follow) return await_tracer(machine);
    own.shape = decoded((const uint8_t *)machine->gregs[REG_RIP]);
    if ((own.is_meeting = !own.to_follow)) {
        own.site = site_at(machine->gregs[REG_RIP]);
        own.is_of_floats = !own.shape.is_double || own.shape.is_conversion;
        own.to_follow = nudged == NO_SITE || nudged == own.site ? FOLLOWED : 1;
    }
    if (is_counted()) {
        if (has_tracer) __sync_fetch_and_add(&grade_tracer_uses, 1);
        if ((own.has_company = paused)) __sync_fetch_and_add(&arrivals, 1);
    }
    own.is_stepping = 1;
    machine->gregs[REG_EFL] |= SINGLE_STEP;
}

// Until another thread works too, or none can. So a busy machine cannot pass for a lock.
static void await_company(int earlier_arrivals, struct effort patience) {
    struct watch watch = {.patience = patience};
    while (!grade_may_overlap && arrivals == earlier_arrivals && !are_others_waiting(&watch)) {
        if (watch.idle_looks == LOOKS) grade_may_overlap = 1;
        nanosleep(&(struct timespec){0, BETWEEN_LOOKS_NS}, NULL);
    }
    own.has_company |= arrivals != earlier_arrivals;
}

// A thread that is ahead pauses. So threads overlap, and share a queue of work, on any machine.
static void take_turns(uint64_t done) {
    if (done % TURN) return;
    int64_t skipped = head_start, all = grade_instructions - skipped;
    int64_t mine = own.number ? done : done - skipped;
    int is_far_ahead = next_thread > 1 && 20 * mine > 9 * all;
    int students_errno = errno, earlier_arrivals = arrivals;
    __sync_fetch_and_add(&paused, 1);
    long pause = !done || is_far_ahead ? LONG_PAUSE_NS : 3 * mine > all ? PAUSE_NS : 0;
    if (pause && !all_others(is_blocked, NULL)) nanosleep(&(struct timespec){0, pause}, NULL);
    await_company(earlier_arrivals, done ? SHORT_SPIN : LONG_SPIN);
    __sync_fetch_and_sub(&paused, 1);
    errno = students_errno;
}

// By one unit in the tracer's last place. A self-check lets that pass, and an answer shows it.
static void nudge(mcontext_t *machine) {
    uint64_t value = lane(machine, own.shape, 0);
    if (!own.shape.is_arithmetic || !value) return;
    value += own.shape.is_double && own.is_of_floats ? 1 << (DBL_MANT_DIG - FLT_MANT_DIG) : 1;
    memcpy(result_of(machine, own.shape), &value, own.shape.is_double ? 8 : 4);
}

// Returns how many of the thread's instructions were counted before.
static uint64_t count(const mcontext_t *machine) {
    if (own.number < 0) {
        own.number = __sync_fetch_and_add(&next_thread, 1) % THREADS;
        if (own.number == 1 && !head_start) head_start = grade_threads[0].instructions;
    }
    struct shape shape = own.shape;
    note(own.result = lane(machine, shape, 0));
    if (own.is_meeting) {  // a tracer that fills a vector is used once in each lane
        int is_spread = is_subnormal(machine, shape, 0) && is_subnormal(machine, shape, 1);
        __sync_fetch_and_add(&grade_threads[own.number].meetings, is_spread ? shape.lanes : 1);
    }
    __sync_fetch_and_add(&grade_instructions, 1);
    __sync_fetch_and_add(&grade_sites[own.site].instructions, 1);
    __sync_fetch_and_add(&grade_sites[own.site].wide, shape.lanes >= WIDE);
    __sync_fetch_and_or(&grade_sites[own.site].threads, (uint64_t)1 << own.number);
    __sync_fetch_and_add(&grade_threads[own.number].wide, shape.lanes >= WIDE);
    return __sync_fetch_and_add(&grade_threads[own.number].instructions, 1);
}

static void after_instruction(int number, siginfo_t *details, void *state) {
    mcontext_t *machine = &((ucontext_t *)state)->uc_mcontext;
    if (own.steps_to_swap) return search_for_swap(machine);
    if (!own.is_stepping) return pass_on(number, details, state);
    own.is_stepping = 0;
    machine->gregs[REG_EFL] &= ~SINGLE_STEP;
    await_tracer(machine);
    if (--own.to_follow) machine->fpregs->mxcsr &= ~MASK_ROUNDED;
    if (own.site == nudged) nudge(machine);
    if (!is_counted()) return;
    take_turns(count(machine));
    if (!own.has_company || grade_may_overlap) return;
    own.steps_to_swap = STEPS_TO_SWAP;
    search_for_swap(machine);
}

static void arm(int number, siginfo_t *details, void *state) {
    await_tracer(&((ucontext_t *)state)->uc_mcontext);
    __sync_fetch_and_add(&grade_armed, 1);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction old, new = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(number, &new, &old);
    if (old.sa_sigaction != handler) earlier[number] = old;
}

void grade_begin(uint64_t most_instructions, int arming_signal, int to_nudge, uint64_t to_leave) {
    locate_registers();
    nudged = to_nudge, left_out = to_leave;
    if (nudged == NO_SITE && !left_out) memset(grade_sites, 0, sizeof grade_sites);
    if (round_number++) madvise(seen, sizeof seen, MADV_DONTNEED);
    memset(grade_threads, 0, sizeof grade_threads);
    grade_results = grade_instructions = grade_tracer_uses = grade_armed = next_thread = 0;
    head_start = shared_cell = grade_may_overlap = 0;
    most = most_instructions < SLOTS / 2 ? most_instructions : SLOTS / 2;
    handle(SIGFPE, before_instruction), handle(SIGTRAP, after_instruction);
    handle(arming_signal, arm);
}

// A thread that exists already. A new one takes the setting over from its maker.
int grade_arm(int thread, int signal) { return syscall(SYS_tgkill, getpid(), thread, signal); }

// Every other thread disarms itself at its next trap.
void grade_end(void) {
    most = 0;
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | MASKS);
}
