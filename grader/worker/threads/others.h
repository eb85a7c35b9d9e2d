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

// Given the number of the thread's system call, or "running", or nothing if that is not shown.
typedef int ThreadTest(const char *call);

static int passes(ThreadTest *test, int tasks, const char *thread) {
    char path[32] = "", call[8] = "";
    strcat(strncat(path, thread, 16), "/syscall");
    int file = syscall(SYS_openat, tasks, path, O_RDONLY);
    if (file >= 0) {
        syscall(SYS_read, file, call, sizeof call - 1);
        syscall(SYS_close, file);
    }
    return test(call);
}

static int all_others(ThreadTest *test) {
    char entries[2048] __attribute__((aligned(8)));
    int tasks = syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY);
    if (tasks < 0) return test("");
    int self = syscall(SYS_gettid), are_all = 1;
    for (long size; are_all && (size = syscall(SYS_getdents64, tasks, entries, sizeof entries));) {
        are_all = size > 0;
        for (long at = 0; are_all && at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = ((struct dirent64 *)(entries + at))->d_name;
            are_all = *name == '.' || atoi(name) == self || passes(test, tasks, name);
        }
    }
    syscall(SYS_close, tasks);
    return are_all;
}
