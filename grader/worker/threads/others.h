// What Linux shows the other threads of this process doing. A busy machine delays a thread,
// so only this can tell one that is late from one that will not come.
//
// Files are read by bare system calls, which ThreadSanitizer does not take for the student's.

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LOOKS = 1000, BETWEEN_LOOKS_NS = 1000000 };

// One of the thread's files, as text. It is empty if that is not shown.
static void read_about(int thread, const char *name, char *text, size_t size) {
    char digits[16] = "", *first = digits + 15, path[64] = "/proc/self/task/";
    for (; thread; thread /= 10) *--first = '0' + thread % 10;
    int file = syscall(SYS_openat, AT_FDCWD, strcat(strcat(path, first), name), O_RDONLY);
    long length = file < 0 ? 0 : syscall(SYS_read, file, text, size - 1);
    text[length < 0 ? 0 : length] = 0;
    if (file >= 0) syscall(SYS_close, file);
}

// Given the number of the thread's system call, or "running", or nothing if that is not shown.
typedef int ThreadTest(int thread, const char *call, void *state);

static int passes(ThreadTest *test, int thread, void *state) {
    char call[8];
    read_about(thread, "/syscall", call, sizeof call);
    return test(thread, call, state);
}

static int all_others(ThreadTest *test, void *state) {
    char entries[2048] __attribute__((aligned(8)));
    int tasks = syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY);
    if (tasks < 0) return 0;
    int self = syscall(SYS_gettid), are_all = 1;
    for (long size; are_all && (size = syscall(SYS_getdents64, tasks, entries, sizeof entries));) {
        are_all = size > 0;
        for (long at = 0; are_all && at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = ((struct dirent64 *)(entries + at))->d_name;
            are_all = *name == '.' || atoi(name) == self || passes(test, atoi(name), state);
        }
    }
    syscall(SYS_close, tasks);
    return are_all;
}
