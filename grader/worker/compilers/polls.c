// MPI's tests and probes, once they have failed many times in a row. Until the time that
// mpi/rank.py sets, they fail here, as quickly as a real library's would.

#include <string.h>
#include <time.h>

volatile double grade_polls_fail_until;  // as time.monotonic() has it, or 0

static int poll_fails(const char *name, __UINT64_TYPE__ *words) {
    // Which argument takes the answer, and which an index, if any does.
    static const struct { const char *name; int flag, index; } polls[] = {
        {"MPI_Test", 1}, {"MPI_Testall", 2}, {"MPI_Testany", 3, 2}, {"MPI_Testsome", 2},
        {"MPI_Iprobe", 3}, {"MPI_Improbe", 3}, {"MPI_Request_get_status", 1},
    };
    struct timespec now;
    for (unsigned n = 0; grade_polls_fail_until && n < sizeof polls / sizeof *polls; n++) {
        if (strcmp(name, polls[n].name)) continue;
        clock_gettime(CLOCK_MONOTONIC, &now);
        if (now.tv_sec + 1e-9 * now.tv_nsec > grade_polls_fail_until) break;
        if (polls[n].index) *(int *)words[polls[n].index] = -32766;  // MPI_UNDEFINED
        *(int *)words[polls[n].flag] = 0;
        return 1;
    }
    return 0;
}
