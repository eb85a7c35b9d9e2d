// The three functions with pthreads: by hand, all that OpenMP's pragmas do.

#include <math.h>
#include <pthread.h>

enum { THREADS = 4 };

// A thread's function takes one pointer, so all that it needs goes into a struct.
struct share {
    const double *a, *b;
    double *out;
    int *owners;
    int number;
    long start, end;
    double sum;
};

// Runs `work` in every thread, on its own copy of `job`. Returns the total of their sums.
static double in_threads(void *work(void *), struct share job, int n) {
    pthread_t threads[THREADS];
    struct share shares[THREADS];  // these must outlive the loop that starts the threads
    for (int t = 0; t < THREADS; t++) {
        shares[t] = job;
        shares[t].number = t;
        shares[t].start = (long)n * t / THREADS;
        shares[t].end = (long)n * (t + 1) / THREADS;
        pthread_create(&threads[t], NULL, work, &shares[t]);
    }
    double sum = 0;
    for (int t = 0; t < THREADS; t++) {
        pthread_join(threads[t], NULL);  // only now may we read what it wrote
        sum += shares[t].sum;
    }
    return sum;
}

static void *take_roots(void *pointer) {
    struct share *my = pointer;
    for (long i = my->start; i < my->end; i++) {
        my->out[i] = sqrt(my->a[i]);
        my->owners[i] = my->number;
    }
    return NULL;
}

static void *add(void *pointer) {
    struct share *my = pointer;
    for (long i = my->start; i < my->end; i++) my->out[i] = my->a[i] + my->b[i];
    return NULL;
}

static void *add_up(void *pointer) {
    struct share *my = pointer;
    double sum = 0;  // in a register: the shares are neighbours, and would fight over a cache line
    for (long i = my->start; i < my->end; i++) sum += my->a[i];
    my->sum = sum;
    return NULL;
}

void thread_numbers(const double *x, double *roots, int *owners, int n) {
    in_threads(take_roots, (struct share){.a = x, .out = roots, .owners = owners}, n);
}

void vector_add(const double *a, const double *b, double *c, int n) {
    in_threads(add, (struct share){.a = a, .b = b, .out = c}, n);
}

double total(const double *x, int n) {
    return in_threads(add_up, (struct share){.a = x}, n);
}
