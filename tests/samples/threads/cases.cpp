// Sums of x, in many ways. `solve` runs the one whose number it is given, counting from the top.
// A name that begins with `racy` has a race, at the lines that say so.

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <atomic>
#include <cmath>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

static std::vector<double (*)(const double *, int)> cases;
#define CASE(name) \
    static double name(const double *x, int n); \
    static int name##_is_listed = (cases.push_back(name), 0); \
    static double name(const double *x, int n)

static double part(const double *x, long n, int number, int parts = 4) {
    double sum = 0;
    for (long i = n * number / parts; i < n * (number + 1) / parts; i++) sum += x[i];
    return sum;
}

static double own(const double *x, int n) { return part(x, n, omp_get_thread_num()); }

template <class Work> static void in_threads(Work work) {
    std::vector<std::thread> threads;
    for (int number = 0; number < 4; number++) threads.emplace_back(work, number);
    for (auto &thread : threads) thread.join();
}

template <class Work> static void for_each_cell(long n, Work work) {
    in_threads([&](int me) { for (long i = n * me / 4; i < n * (me + 1) / 4; i++) work(i); });
}

template <class Wait> static double one_after_another(const double *x, int n, Wait wait) {
    std::atomic<int> turn{0};
    double sum = 0;
    in_threads([&](int me) {
        while (turn != me) wait();
        sum += part(x, n, me);
        turn++;
    });
    return sum;
}

CASE(parallel_for) {
    std::vector<double> tripled(n);
    #pragma omp parallel for
    for (int i = 0; i < n; i++) tripled[i] = 3 * x[i];
    double sum = 0;
    #pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += tripled[n - 1 - i];
    return sum / 3;
}

CASE(reductions) {
    double sums[2] = {}, last = 0;
    int count = 0;
    #pragma omp parallel for reduction(+ : sums[:2], count) lastprivate(last)
    for (int i = 0; i < n; i++) sums[i % 2] += x[i], count++, last = i;
    return (sums[0] + sums[1]) * (count - last);
}

CASE(critical) {
    double sum = 0, other = 0;
    #pragma omp parallel
    {
        double mine = own(x, n);
        #pragma omp critical
        sum += mine;
        #pragma omp critical(named)
        other += mine;
    }
    return (sum + other) / 2;
}

CASE(atomic) {
    double sum = 0;
    #pragma omp parallel
    {
        double mine = own(x, n);
        #pragma omp atomic
        sum += mine;
    }
    return sum;
}

CASE(barriers) {
    double sums[4];
    #pragma omp parallel
    {
        int me = omp_get_thread_num();
        sums[me] = own(x, n);
        for (int stride = 2; stride; stride /= 2) {
            #pragma omp barrier
            if (me < stride) sums[me] += sums[me + stride];
        }
    }
    return sums[0];
}

CASE(single) {
    double *sums, sum = 0;
    #pragma omp parallel
    {
        double *mine;
        #pragma omp single copyprivate(mine)
        sums = mine = new double[4]();
        mine[omp_get_thread_num()] = own(x, n);
        #pragma omp barrier
        #pragma omp single
        sum = part(sums, 4, 0, 1);
        #pragma omp master
        sum += 0 * sums[3], delete[] sums;
    }
    return sum;
}

CASE(sections) {
    double first, second, third;
    #pragma omp parallel sections
    {
        first = part(x, n, 0, 3);
        #pragma omp section
        second = part(x, n, 1, 3);
        #pragma omp section
        third = part(x, n, 2, 3);
    }
    return first + second + third;
}

static double halves(const double *x, int n) {
    if (n < 4000) return part(x, n, 0, 1);
    double left, right;
    #pragma omp task shared(left)
    left = halves(x, n / 2);
    #pragma omp task shared(right)
    right = halves(x + n / 2, n - n / 2);
    #pragma omp taskwait
    return left + right;
}

CASE(tasks) {
    double sum;
    #pragma omp parallel
    #pragma omp single
    sum = halves(x, n);
    return sum;
}

CASE(dependent_tasks) {
    double sums[16], sum = 0;
    #pragma omp parallel
    #pragma omp single nowait
    for (int t = 0; t < 16; t++) {
        std::vector<int> copied{t};
        #pragma omp task depend(out : sums[t]) firstprivate(copied)
        sums[t] = part(x, n, copied[0], 16);
        #pragma omp task depend(in : sums[t]) depend(inout : sum)
        sum += sums[t];
    }
    return sum;
}

CASE(dynamic_schedule) {
    double sum = 0;
    #pragma omp parallel for schedule(dynamic, 64) reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += x[i];
    return sum;
}

CASE(ordered) {
    double sum = 0;
    #pragma omp parallel for schedule(dynamic) ordered
    for (int t = 0; t < 16; t++) {
        double mine = part(x, n, t, 16);
        #pragma omp ordered
        sum += mine;
    }
    return sum;
}

CASE(locks) {
    double sum = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
    #pragma omp parallel
    {
        double mine = own(x, n);
        if (!omp_test_lock(&lock)) omp_set_lock(&lock);
        sum += mine;
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
    return sum;
}

CASE(pthread_mutex_and_condition) {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
    double sum = 0;
    int turn = 0;
    in_threads([&](int me) {
        double mine = part(x, n, me);
        pthread_mutex_lock(&lock);
        while (turn != me) pthread_cond_wait(&changed, &lock);
        sum += mine, turn++;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&lock);
    });
    return sum;
}

CASE(pthread_barrier) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 4);
    double sums[4], sum;
    in_threads([&](int me) {
        sums[me] = part(x, n, me);
        pthread_barrier_wait(&barrier);
        if (me == 2) sum = part(sums, 4, 0, 1);
    });
    pthread_barrier_destroy(&barrier);
    return sum;
}

CASE(atomic_queue_and_flag) {
    std::atomic<int> next{0}, turn{0};
    double sum = 0;
    in_threads([&](int me) {
        double mine = 0;
        for (int piece; (piece = next++) < 64;) mine += part(x, n, piece, 64);
        while (turn.load(std::memory_order_acquire) != me) usleep(100);
        sum += mine;
        turn.store(me + 1, std::memory_order_release);
    });
    return sum;
}

CASE(atomic_for_each_chunk) {
    double sum = 0;
    #pragma omp parallel for
    for (int t = 0; t < 1000; t++) {
        double mine = part(x, n, t, 1000);
        #pragma omp atomic
        sum += mine;
    }
    return sum;
}

CASE(atomics_on_cells_of_their_own) {
    double sums[4] = {};
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        #pragma omp atomic
        sums[omp_get_thread_num()] += x[i];
    }
    return part(sums, 4, 0, 1);
}

CASE(swapped_counter_for_each_cell) {
    std::atomic<long> next{0};
    double sums[4];
    in_threads([&](int me) {
        double mine = 0;
        for (long i = next; i < n;) if (next.compare_exchange_weak(i, i + 1)) mine += x[i++];
        sums[me] = mine;
    });
    return part(sums, 4, 0, 1);
}

CASE(spin_lock_for_each_chunk) {
    std::atomic_flag is_held = ATOMIC_FLAG_INIT;
    double sum = 0;
    for_each_cell(200, [&](long t) {
        double mine = part(x, n, t, 200);
        while (is_held.test_and_set()) continue;
        sum += mine;
        is_held.clear();
    });
    return sum;
}

CASE(spinning_only_to_combine) {
    std::atomic<int> turn{0};
    double sum = 0;
    in_threads([&](int me) {
        double mine = part(x, n, me);
        while (turn != me) continue;
        sum += mine;
        turn++;
    });
    return sum;
}

CASE(futures_for_each_core) {
    int cores = std::thread::hardware_concurrency();
    std::vector<std::future<double>> sums;
    for (int t = 0; t < cores; t++) sums.push_back(std::async(std::launch::async, part, x, n, t, cores));
    double sum = 0;
    for (auto &each : sums) sum += each.get();
    return sum;
}

CASE(checked_afterwards) {
    double sum = dynamic_schedule(x, n);
    return std::fabs(sum - part(x, n, 0, 1)) < 1e-6 ? sum : 0;
}

CASE(checked_against_an_earlier_loop) {
    std::vector<double> expected(n), halved(n);
    for (int i = 0; i < n; i++) expected[i] = (x[i] + i) / 2;
    #pragma omp parallel for schedule(dynamic, 64)
    for (int i = 0; i < n; i++) halved[i] = (x[i] + i) / 2;
    return halved == expected ? part(x, n, 0, 1) : 0;
}

CASE(checked_by_a_fifth_thread) {
    double sums[4];
    in_threads([&](int me) { sums[me] = part(x, n, me); });
    for (int t = 0; t < 4; t++) if (sums[t] != part(x, n, t)) return 0;
    return part(sums, 4, 0, 1);
}

CASE(denormals_are_zero) {
    double sum = 0;
    #pragma omp parallel reduction(+ : sum)
    {
        _mm_setcsr(0x9FC0);
        sum += own(x, n);
    }
    return sum;
}

CASE(late_starters) {
    double sums[4];
    std::vector<std::thread> threads;
    for (int me = 0; me < 4; me++) {
        threads.emplace_back([&, me] { sums[me] = part(x, n, me); });
        usleep(150000);
    }
    for (auto &thread : threads) thread.join();
    return part(sums, 4, 0, 1);
}

CASE(serial_with_denormals_as_zero) {
    _mm_setcsr(_mm_getcsr() | 0x8040);
    return part(x, n, 0, 1);
}

CASE(serial_while_others_repeat_a_quarter) {
    double sums[4];
    in_threads([&](int me) { sums[me] = part(x, n, 0, me ? 4 : 1); });
    return sums[0];
}

CASE(serial_while_others_spin) {
    double sum;
    std::atomic<bool> is_done{false};
    in_threads([&](int me) {
        if (!me) sum = part(x, n, 0, 1), is_done = true;
        for (volatile double busy = me; !is_done;) busy = std::sqrt(busy * busy + 0.1);
    });
    return sum;
}

CASE(serial_in_every_thread) {
    double sums[4];
    #pragma omp parallel
    sums[omp_get_thread_num()] = part(x, n, 0, 1);
    return part(sums, 4, 0, 1) / 4;
}

CASE(serial_but_for_a_tenth) {
    double sums[4];
    in_threads([&](int me) { sums[me] = me ? part(x, n, 26 + me, 30) : part(x, n * 27L / 30, 0, 1); });
    return part(sums, 4, 0, 1);
}

CASE(serial_in_turns_by_joining_at_once) {
    double sum = 0;
    for (int me = 0; me < 4; me++) std::thread([&] { sum += part(x, n, me); }).join();
    return sum;
}

CASE(serial_in_turns_in_a_critical_section) {
    double sum = 0;
    #pragma omp parallel
    #pragma omp critical
    sum += own(x, n);
    return sum;
}

CASE(serial_in_turns_by_a_lock_for_each_cell) {
    std::mutex lock;
    double sum = 0;
    in_threads([&](int me) {
        for (long i = 1L * n * me / 4; i < n * (me + 1L) / 4; i++) {
            std::lock_guard<std::mutex> held(lock);
            sum += x[i];
        }
    });
    return sum;
}

CASE(serial_in_turns_by_an_atomic_for_each_cell) {
    double sum = 0;
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        #pragma omp atomic
        sum += x[i];
    }
    return sum;
}

CASE(serial_in_turns_by_fetch_add) {
    static std::atomic<double> sum;
    sum = 0;
    for_each_cell(n, [&](long i) { sum.fetch_add(x[i], std::memory_order_relaxed); });
    return sum;
}

CASE(serial_in_turns_by_compare_and_swap) {
    std::vector<std::atomic<double>> sums(100);
    for_each_cell(n, [&](long i) {
        auto &sum = sums[i < 0 ? 0 : 70];
        for (double old = sum; !sum.compare_exchange_weak(old, old + x[i]);) continue;
    });
    return sums[70];
}

CASE(serial_in_turns_by_a_spin_lock) {
    std::atomic_flag is_held = ATOMIC_FLAG_INIT;
    double sum = 0;
    for_each_cell(n, [&](long i) {
        while (is_held.test_and_set(std::memory_order_acquire)) continue;
        sum += x[i];
        is_held.clear(std::memory_order_release);
    });
    return sum;
}

CASE(serial_in_turns_by_a_pthread_spin_lock) {
    pthread_spinlock_t lock;
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    double sum = 0;
    for_each_cell(n, [&](long i) {
        pthread_spin_lock(&lock);
        sum += x[i];
        pthread_spin_unlock(&lock);
    });
    return sum;
}

CASE(serial_in_turns_by_spinning) { return one_after_another(x, n, [] {}); }
CASE(serial_in_turns_by_yielding) { return one_after_another(x, n, sched_yield); }
CASE(serial_in_turns_by_polling) { return one_after_another(x, n, [] { usleep(1000); }); }

CASE(racy_sum) {
    double sum = 0;
    #pragma omp parallel for
    for (int i = 0; i < n; i++) sum += x[i];  // race
    return sum;
}

CASE(racy_temporary) {
    double sum = 0, term;
    #pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++) term = x[i], sum += term;  // race
    return sum + 0 * term;
}

CASE(racy_without_a_barrier) {
    double sums[4] = {}, sum;
    #pragma omp parallel
    {
        sums[omp_get_thread_num()] = own(x, n);  // race
        #pragma omp master
        sum = sums[0] + sums[1] + sums[2] + sums[3];  // race
    }
    return sum;
}

CASE(racy_nowait) {
    std::vector<double> copy(n);
    double sum = 0, *cells = copy.data();
    #pragma omp parallel
    {
        #pragma omp for nowait
        for (int i = 0; i < n; i++) cells[i] = x[i] + 1;  // race
        #pragma omp for reduction(+ : sum)
        for (int i = 0; i < n; i++) sum += cells[n - 1 - i];  // race
    }
    return sum - n;
}

CASE(racy_dynamic_schedule) {
    double sum = 0;
    #pragma omp parallel for schedule(dynamic)
    for (int t = 0; t < 16; t++) sum += part(x, n, t, 16);  // race
    return sum;
}

CASE(racy_sections) {
    double sum = 0;
    #pragma omp parallel sections
    {
        sum += part(x, n, 0, 2);  // race
        #pragma omp section
        sum += part(x, n, 1, 2);  // race
    }
    return sum;
}

CASE(racy_tasks) {
    double sum = 0;
    #pragma omp parallel
    #pragma omp single
    for (int t = 0; t < 16; t++) {
        #pragma omp task
        sum += part(x, n, t, 16);  // race
    }
    return sum;
}

CASE(racy_with_two_locks) {
    std::mutex locks[2];
    double sum = 0;
    in_threads([&](int me) {
        double mine = part(x, n, me);
        std::lock_guard<std::mutex> held(locks[me % 2]);
        sum += mine;  // race
    });
    return sum;
}

CASE(racy_before_the_join) {
    double first = 0;
    std::thread helper([&] { first = part(x, n, 0, 2); });  // race
    double sum = part(x, n, 1, 2) + first;  // race
    helper.join();
    return sum;
}

CASE(racy_on_a_relaxed_flag) {
    std::atomic<int> turn{0};
    double sum = 0;
    in_threads([&](int me) {
        while (turn.load(std::memory_order_relaxed) != me) usleep(100);
        sum += part(x, n, me);  // race
        turn.store(me + 1, std::memory_order_relaxed);
    });
    return sum;
}

double solve(const double *x, int n, int number) { return cases.at(number)(x, n); }

int main(int, char **words) {
    std::vector<double> x(20011, 1.1);
    solve(x.data(), x.size(), atoi(words[1]));
}
