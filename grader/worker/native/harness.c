// Stands between a compiled submission and the worker. harness.py compiles and calls it.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

typedef uint64_t word;

// ---- Calls in both directions

static word (*handler)(const char *name, word *arguments);
static __thread jmp_buf *way_out;
static volatile int in_call, in_handler;
volatile int grade_must_leave;

static void settle(void);  // in accesses.c
static int poll_fails(const char *name, word *arguments);  // in polls.c

word grade_enter(const char *name, word *arguments) {
    if (poll_fails(name, arguments)) return 0;
    settle();
    __sync_fetch_and_add(&in_handler, 1);
    word result = handler(name, arguments);
    __sync_fetch_and_sub(&in_handler, 1);
    if (grade_must_leave && way_out) longjmp(*way_out, 1);
    return result;
}

void grade_call(void (*entry)(void **), void **slots) {
    jmp_buf here;
    in_call = 1;
    if (!setjmp(here)) {
        way_out = &here;
        entry(slots);
        settle();
    }
    way_out = NULL;
    in_call = 0;
    fflush(NULL);
}

// ---- The submission's frames on the stack

static word bias, code_start, code_end;
static char resolver[4096], library[4096];

struct walk { word *offsets; int most, found; };

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *state) {
    struct walk *walk = state;
    int is_exact;  // after a signal; any other frame has the address behind its call
    word address = _Unwind_GetIPInfo(frame, &is_exact);
    address -= !is_exact;
    if (address >= code_start && address < code_end)
        walk->offsets[walk->found++] = address - bias;
    return walk->found < walk->most ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int find_code(struct dl_phdr_info *object, size_t size, void *unused) {
    if (strcmp(object->dlpi_name, library)) return 0;
    bias = object->dlpi_addr;
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[index];
        if (part->p_type == PT_LOAD && part->p_flags & PF_X)
            code_start = bias + part->p_vaddr, code_end = code_start + part->p_memsz;
    }
    return 1;
}

// Fills in their offsets in the library, innermost first, and returns how many there are.
int grade_frames(word *offsets, int most) {
    struct walk walk = {offsets, most, 0};
    if (!code_end) dl_iterate_phdr(find_code, NULL);
    _Unwind_Backtrace(visit, &walk);
    return walk.found;
}

// ---- Fenced memory: an array that ends where a forbidden stretch begins

enum { FENCES = 4096, FRAMES = 96, MAX_FENCE = 16 << 20 };
enum fault { NONE, OVERRUN, FREED, TOUCHED };

static struct fence { char *base, *start; size_t length, size; int is_freed; word caller; } fences[FENCES];
static size_t page, used, next_fence;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// The first forbidden access since the worker last looked.
struct { word fault, start, size, depth, frames[FRAMES]; } grade_bad_access;

static size_t rounded(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static struct fence *fence_around(const char *address) {
    for (struct fence *fence = fences; fence < fences + used; fence++)
        if (address >= fence->base && address < fence->base + fence->length) return fence;
    return NULL;
}

static struct fence *vacant_fence(void) {
    if (used < FENCES) return &fences[used++];
    for (int tries = 0; tries < 64; tries++) {
        struct fence *fence = &fences[next_fence++ % FENCES];
        if (fence->is_freed) return munmap(fence->base, fence->length), fence;
    }
    return NULL;
}

// Zeros, or else the pattern of unset memory. With too many arrays, it is plain memory.
void *grade_allocate(size_t size, size_t alignment, int is_zero) {
    if (size > (size_t)1 << 40) return NULL;
    size_t open = rounded(size, page), padded = rounded(size, alignment);
    // Room for a size that was given in elements, not bytes.
    size_t length = open + rounded(size < MAX_FENCE / 8 ? 8 * size + 1 : MAX_FENCE, page);
    char *base = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *start = NULL;
    if (base == MAP_FAILED) return NULL;
    if (mprotect(base, open, PROT_READ | PROT_WRITE)) return munmap(base, length), NULL;
    pthread_mutex_lock(&lock);
    struct fence *fence = vacant_fence();
    if (fence) *fence = (struct fence){base, start = base + open - padded, length, size, 0};
    pthread_mutex_unlock(&lock);
    if (fence) grade_frames(&fence->caller, 1);
    if (!fence) {
        munmap(base, length);
        if (!(start = aligned_alloc(alignment, padded))) return NULL;
        memset(start, 0, padded);
    }
    for (size_t cell = 0; !is_zero && cell < padded / 4; cell++) ((uint32_t *)start)[cell] = UNSET;
    return start;
}

void grade_release(void *pointer) {
    if (!in_handler) settle();
    pthread_mutex_lock(&lock);
    struct fence *fence = fence_around(pointer);
    if (fence) {
        mmap(fence->base, fence->length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        fence->is_freed = 1;
    }
    pthread_mutex_unlock(&lock);
    if (!fence) free(pointer);
}

// How many bytes from here on belong to the array, or -1 if it is not fenced.
int64_t grade_room(const char *address) {
    struct fence *fence = fence_around(address);
    if (!fence) return -1;
    int64_t room = fence->start + fence->size - address;
    return fence->is_freed || address < fence->start || room < 0 ? 0 : room;
}

// Has the next write to the array noted.
void grade_protect(const char *address, int protection) {
    struct fence *fence = fence_around(address);
    if (fence && !fence->is_freed) mprotect(fence->base, rounded(fence->size, page), protection);
}

static int note_bad_access(char *address) {
    struct fence *fence = fence_around(address);
    if (!fence || mprotect(fence->base, fence->length, PROT_READ | PROT_WRITE)) return 0;
    if (!grade_bad_access.fault) {
        int is_inside = address < fence->start + fence->size;
        grade_bad_access.fault = fence->is_freed ? FREED : is_inside ? TOUCHED : OVERRUN;
        grade_bad_access.start = (word)fence->start;
        grade_bad_access.size = fence->size;
        grade_bad_access.depth = grade_frames(grade_bad_access.frames, FRAMES);
    }
    return 1;
}

// The linker sends the submission's own allocations here.
static void *or_give_up(void *pointer, size_t size);  // in leaks.c
void *__wrap_malloc(size_t size) { return or_give_up(grade_allocate(size, 16, 0), size); }
void __wrap_free(void *pointer) { grade_release(pointer); }
// delete[] and delete, each with and without a size
void __wrap__ZdaPv(void *pointer) { grade_release(pointer); }
void __wrap__ZdaPvm(void *pointer, size_t size) { grade_release(pointer); }
void __wrap__ZdlPv(void *pointer) { grade_release(pointer); }
void __wrap__ZdlPvm(void *pointer, size_t size) { grade_release(pointer); }

void *__wrap__Znam(size_t size) {  // new[]
    void *pointer = grade_allocate(size, 16, 0);
    return pointer ? pointer : (void *)grade_enter("grade_no_memory", (word[]){size});
}

void *__wrap_calloc(size_t count, size_t size) {
    return __builtin_mul_overflow(count, size, &size) ? NULL
        : or_give_up(grade_allocate(size, 16, 1), size);
}

// The C library may grow such a buffer, so it has to be the library's own.
static void *unfenced(void *pointer) {
    int64_t size = grade_room(pointer);
    void *plain = size < 0 ? NULL : malloc(size + 1);
    if (!plain) return pointer;
    memcpy(plain, pointer, size);
    return grade_release(pointer), plain;
}

void *__wrap_realloc(void *pointer, size_t size) { return realloc(unfenced(pointer), size); }

ssize_t __wrap_getdelim(char **line, size_t *size, int end, FILE *file) {
    *line = unfenced(*line);
    return getdelim(line, size, end, file);
}

ssize_t __wrap___getdelim(char **line, size_t *size, int end, FILE *file) {
    return __wrap_getdelim(line, size, end, file);
}

ssize_t __wrap_getline(char **line, size_t *size, FILE *file) {
    return __wrap_getdelim(line, size, '\n', file);
}

// ---- A crash's lines, for exit_cause.py. The heap may be damaged, so nothing here allocates.

static const int FATAL[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM, SIGXFSZ};
static struct sigaction earlier[NSIG];
static int report = 2;

static void say(const char *text) { (void)!write(report, text, strlen(text)); }

static void print_lines(void) {
    word offsets[FRAMES];
    char numbers[FRAMES][20], *command[FRAMES + 5] = {resolver, "-i", "-e", library};
    int depth = grade_frames(offsets, FRAMES);
    for (int level = 0; level < depth; level++) {
        snprintf(numbers[level], sizeof numbers[level], "%lx", (unsigned long)offsets[level]);
        command[4 + level] = numbers[level];
    }
    pid_t child = depth ? vfork() : -1;
    if (!child) dup2(report, 1), execv(resolver, command), _exit(1);
    if (child > 0) waitpid(child, NULL, 0);
}

static void on_signal(int number, siginfo_t *details, void *context) {
    if (number == SIGSEGV && note_bad_access(details->si_addr)) return;
    if (number == SIGALRM) {
        say("Timeout (0:00:00)!\n"), print_lines(), _exit(1);
    } else if (in_call && !in_handler) {
        say("Fatal native error: "), say(strsignal(number)), say("\n"), print_lines();
        signal(number, SIG_DFL);
    } else {  // in the worker's own code, which Python's handler can place
        sigaction(number, &earlier[number], NULL);
    }
    raise(number);
}

void grade_start(void *python, const char *addr2line) {
    static char stack[256 << 10];  // the submission's own may have overflowed
    handler = python;
    page = sysconf(_SC_PAGESIZE);
    report = dup(2);
    snprintf(resolver, sizeof resolver, "%s", addr2line);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t index = 0; index < sizeof FATAL / sizeof *FATAL; index++)
        sigaction(FATAL[index], &action, &earlier[FATAL[index]]);
}

// The function of that name that the submission would have called without us.
void *grade_real(const char *name) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
    return dlsym(handle ? handle : RTLD_DEFAULT, name);
}

// Loads the submission. Its constructors are a call like any other.
void *grade_load(const char *path) {
    snprintf(library, sizeof library, "%s", path);
    code_start = code_end = 0;
    in_call = 1;
    void *handle = dlopen(path, RTLD_NOW);
    in_call = 0;
    return handle;
}
