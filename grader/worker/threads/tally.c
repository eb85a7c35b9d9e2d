// Sees which thread computes on which input, whatever compiled the code. For x86-64 Linux.
//
// A few input cells are tracers: subnormal numbers, at which the processor is asked to trap.
// From there a thread is followed for a few instructions, by trapping at each rounded result.
// Each trap lets its one instruction run, and looks at what came out. tally.py calls this.

#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "others.h"

enum { THREADS = 64, SLOT_BITS = 20, SLOTS = 1 << SLOT_BITS, WIDE = 4, FOLLOWED = 8 };
enum { TURN = 128, LONG_PAUSE_NS = 20000000, PAUSE_NS = 3000000 };
// The processor's own numbers.
enum { SAW_SUBNORMAL = 1 << 1, MASK_SUBNORMAL = 1 << 8, MASK_ROUNDED = 1 << 12 };
enum { AS_ZERO = 1 << 6 | 1 << 15 };  // subnormal operands and results
enum { MASKS = MASK_SUBNORMAL | MASK_ROUNDED, SINGLE_STEP = 1 << 8, SIMD_EXCEPTION = 19 };

struct { uint64_t instructions, wide, results, sole_results, meetings; } grade_threads[THREADS];
uint64_t grade_results, grade_instructions, grade_tracer_uses, grade_armed;
volatile uint64_t grade_may_overlap;  // until then, the threads have only worked in turn

static struct slot { uint64_t value, threads; } seen[SLOTS] __attribute__((aligned(4096)));
static volatile uint64_t most;  // 0 while nothing is counted
static uint64_t head_start;  // what the first thread did before a second one came
static int round_number, next_thread;
static volatile int paused;
static unsigned upper_registers;
static struct sigaction earlier[NSIG];

struct shape { int destination, lanes, is_double; };
// A handler may not allocate, as the first use of any other kind of thread-local variable does.
static __thread __attribute__((tls_model("initial-exec"))) struct {
    int round_number, number, is_stepping, to_follow;
    struct shape shape;
} own;

// Of an SSE, AVX or AVX-512 instruction.
static struct shape decoded(const uint8_t *code) {
    enum { PS, PD, SS, SD } kind = PS;
    int map = 1, bytes = 16, high = 0, is_wide = 0;
    for (;; code++) {
        if (*code == 0x66) kind = PD;
        else if (*code == 0xF3) kind = SS;
        else if (*code == 0xF2) kind = SD;
        else if ((*code & 0xF0) == 0x40) high = *code >> 2 & 1;
        else if (!memchr("\x26\x2E\x36\x3E\x64\x65\x67", *code, 7)) break;
    }
    if (*code == 0xC5) {
        high = !(code[1] >> 7), bytes <<= code[1] >> 2 & 1, kind = code[1] & 3;
        code += 2;
    } else if (*code == 0xC4 || *code == 0x62) {
        int is_512 = *code == 0x62;
        high = !(code[1] >> 7) + 2 * (is_512 && !(code[1] & 16)), map = code[1] & 7;
        bytes <<= is_512 ? code[3] >> 5 & 3 : code[2] >> 2 & 1;
        kind = code[2] & 3, is_wide = code[2] >> 7;
        code += 3 + is_512;
    } else {
        map = code[1] == 0x38 ? 2 : code[1] == 0x3A ? 3 : 1;
        code += 1 + (map > 1);
    }
    int operation = code[0], is_scalar = kind >= SS, is_double = kind == PD || kind == SD;
    if (map == 2) is_double = is_wide, is_scalar = (operation & 9) == 9;  // multiply and add
    if (map == 3) is_double = operation & 1, is_scalar = operation == 10 || operation == 11;
    if (map == 1 && operation == 0x5A) is_double = !is_double;  // a change of precision
    if (map == 1 && (operation == 0x7C || operation == 0x7D || operation == 0xD0))  // across lanes
        is_double = kind == PD, is_scalar = 0;
    int lanes = is_scalar ? 1 : bytes / (is_double ? 8 : 4);
    return (struct shape){high << 3 | (code[1] >> 3 & 7), lanes, is_double};
}

// The first lane of a register. AVX-512 keeps its upper 16 further on in the saved state.
static uint64_t first_lane(const ucontext_t *context, struct shape shape) {
    const char *state = (const char *)context->uc_mcontext.fpregs;
    const void *place = shape.destination < 16
        ? (const void *)&context->uc_mcontext.fpregs->_xmm[shape.destination]
        : state + upper_registers + 64 * (shape.destination - 16);
    uint64_t value = 0;
    memcpy(&value, place, shape.is_double ? 8 : 4);
    return value;
}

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

static void before_instruction(int number, siginfo_t *details, void *state) {
    mcontext_t *machine = &((ucontext_t *)state)->uc_mcontext;
    unsigned settings = machine->fpregs->mxcsr;
    if (machine->gregs[REG_TRAPNO] != SIMD_EXCEPTION || (settings & MASKS) == MASKS)
        return pass_on(number, details, state);
    machine->fpregs->mxcsr |= MASKS;
    if (grade_instructions >= most) return;
    if (paused) grade_may_overlap = 1;
    if (own.round_number != round_number) {
        own.round_number = round_number, own.to_follow = 0;
        own.number = __sync_fetch_and_add(&next_thread, 1) % THREADS;
        if (own.number == 1 && !head_start) head_start = grade_threads[0].instructions;
    }
    if (settings & SAW_SUBNORMAL) {
        __sync_fetch_and_add(&grade_tracer_uses, 1);
        __sync_fetch_and_add(&grade_threads[own.number].meetings, !own.to_follow);
        if (!own.to_follow) own.to_follow = FOLLOWED;
    } else if (!own.to_follow) {  // a new thread, whose maker was being followed
        return await_tracer(machine);
    }
    own.shape = decoded((const uint8_t *)machine->gregs[REG_RIP]);
    own.is_stepping = 1;
    machine->gregs[REG_EFL] |= SINGLE_STEP;
}

// For a lock, a barrier or another's end. One that sleeps for a time, or wants a core, does not.
static int is_waiting(const char *call) { return *call && atoi(call) == SYS_futex; }

// Until another thread works too, or none can. So a busy machine cannot pass for a lock.
static void await_company(void) {
    for (int look = 0; !grade_may_overlap && !all_others(is_waiting); look++) {
        if (look == LOOKS) grade_may_overlap = 1;
        nanosleep(&(struct timespec){0, BETWEEN_LOOKS_NS}, NULL);
    }
}

// A thread that is ahead pauses. So threads overlap, and share a queue of work, on any machine.
static void take_turns(uint64_t done) {
    if (done % TURN) return;
    int64_t skipped = head_start, all = grade_instructions - skipped;
    int64_t mine = own.number ? done : done - skipped;
    int is_far_ahead = next_thread > 1 && 20 * mine > 9 * all;
    int students_errno = errno;
    __sync_fetch_and_add(&paused, 1);
    if (!done || is_far_ahead) nanosleep(&(struct timespec){0, LONG_PAUSE_NS}, NULL);
    else if (3 * mine > all) nanosleep(&(struct timespec){0, PAUSE_NS}, NULL);
    await_company();
    __sync_fetch_and_sub(&paused, 1);
    errno = students_errno;
}

static void after_instruction(int number, siginfo_t *details, void *state) {
    mcontext_t *machine = &((ucontext_t *)state)->uc_mcontext;
    if (!own.is_stepping) return pass_on(number, details, state);
    own.is_stepping = 0;
    machine->gregs[REG_EFL] &= ~SINGLE_STEP;
    await_tracer(machine);
    if (--own.to_follow) machine->fpregs->mxcsr &= ~MASK_ROUNDED;
    note(first_lane(state, own.shape));
    __sync_fetch_and_add(&grade_instructions, 1);
    __sync_fetch_and_add(&grade_threads[own.number].wide, own.shape.lanes >= WIDE);
    take_turns(__sync_fetch_and_add(&grade_threads[own.number].instructions, 1));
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

void grade_begin(uint64_t most_instructions, int arming_signal) {
    unsigned size, other, last;
    __asm__("cpuid" : "=a"(size), "=b"(upper_registers), "=c"(other), "=d"(last) : "a"(13), "c"(7));
    if (round_number++) madvise(seen, sizeof seen, MADV_DONTNEED);
    memset(grade_threads, 0, sizeof grade_threads);
    grade_results = grade_instructions = grade_tracer_uses = grade_armed = next_thread = 0;
    head_start = grade_may_overlap = 0;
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
