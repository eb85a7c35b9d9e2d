// Right uses of OpenMP's target directives. Each checks its own answer.
#include <omp.h>
#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int N = 300;
#pragma omp declare target
float weights[4] = {1, 2, 3, 4};
static float weighted(float x, int i) { return x * weights[i % 4]; }
#pragma omp end declare target

struct Field {
    int n;
    double *cells;
    explicit Field(int n) : n(n), cells(new double[n]) {
        #pragma omp target enter data map(alloc : cells[0:n])
    }
    void fill(double value) {
        #pragma omp target teams distribute parallel for
        for (int i = 0; i < n; i++) cells[i] = value;
    }
    ~Field() {
        #pragma omp target exit data map(delete : cells[0:n])
        delete[] cells;
    }
};

static void reductions(const float *a) {
    double sum = 0;
    float most = 0;
    int odd = 0;
    #pragma omp target teams distribute parallel for simd reduction(+ : sum) map(to : a[:N])
    for (int i = 0; i < N; i++) sum += a[i];
    assert(sum == N * (N - 1) / 2);
    #pragma omp target teams loop reduction(+ : odd) reduction(max : most) map(to : a[:N])
    for (int i = 0; i < N; i++) {
        odd += i % 2;
        most = std::max(most, a[i]);
    }
    assert(most == N - 1 && odd == N / 2);
}

static void levels(const float *a, float *b, int teams) {
    #pragma omp target teams distribute num_teams(teams) thread_limit(16) map(to : a[:N]) map(from : b[:10])
    for (int row = 0; row < 10; row++) {
        float total = 0;
        #pragma omp parallel for reduction(+ : total) schedule(static, 1)
        for (int j = 0; j < 30; j++) total += a[row * 30 + j];
        b[row] = total + omp_get_num_teams();
    }
    assert(b[1] == 435 + 900 + teams);
    int threads = 0, entered = 0;
    #pragma omp target map(to : a[:N]) map(from : b[:N]) map(threads, entered)
    {
        float tile[N];
        #pragma omp parallel num_threads(100)
        {
            for (int i = omp_get_thread_num(); i < N; i += 100) tile[i] = a[i];
            #pragma omp barrier
            #pragma omp for schedule(dynamic, 2)
            for (int i = N - 1; i >= 0; i--) b[i] = tile[N - 1 - i];
            #pragma omp single
            threads = omp_get_num_threads();
            #pragma omp critical
            entered++;
        }
    }
    assert(b[0] == N - 1 && b[N - 1] == 0 && threads == 100 && entered == 100);
    float grid[12][25];
    #pragma omp target teams distribute parallel for
    for (int i = 0; i < 12; i++) {
        #pragma omp parallel for
        for (int j = 0; j < 25; j++) grid[i][j] = i - j;
    }
    assert(grid[11][24] == -13);
}

static void data(float *a, float *b) {
    #pragma omp target enter data map(to : a[:N]) map(alloc : b[:N])
    assert(omp_target_is_present(a, 0));
    weights[1] = 5;
    #pragma omp target update to(weights)
    #pragma omp target teams distribute parallel for nowait depend(out : b[0])
    for (int i = 0; i < N; i++) b[i] = weighted(a[i], i);
    #pragma omp target update from(b[5:2]) depend(in : b[0])
    assert(b[5] == 25 && b[6] == 18);
    float ninth = 0;
    #pragma omp target data use_device_ptr(b)
    omp_target_memcpy(&ninth, b, sizeof *b, 0, 9 * sizeof *b, omp_get_initial_device(), 0);
    assert(ninth == 45);
    #pragma omp target exit data map(release : a[:N]) map(from : b[:N])
    assert(b[7] == 28 && !omp_target_is_present(b, 0));
    #pragma omp target data map(to : a[:N]) map(from : b[:N])
    {
        #pragma omp target teams distribute parallel for
        for (int i = 0; i < N; i++) b[i] = std::exp(-a[i] / N) + std::pow(a[i], 0.5f) + std::sin(double(i));
    }
    assert(std::abs(b[4] - (std::exp(-4.0 / N) + 2 + std::sin(4))) < 1e-5);
    #pragma omp target if(0)
    b[3] = omp_is_initial_device();
    assert(b[3] == 1);
}

static void structures(const float *a) {
    Field field(N);
    field.fill(2.5);
    #pragma omp target update from(field.cells[0:N])
    assert(field.cells[N - 1] == 2.5);
    struct { int n; int *bins; } counts = {3, new int[3]()};
    #pragma omp target teams distribute parallel for map(counts.n, counts.bins, counts.bins[0:3]) map(to : a[:N])
    for (int i = 0; i < N; i++) {
        #pragma omp atomic
        counts.bins[int(a[i]) % counts.n]++;
    }
    assert(counts.bins[2] == N / 3);
    delete[] counts.bins;
}

static void rows_apart() {
    double **rows = new double *[4];
    for (int i = 0; i < 4; i++) rows[i] = new double[8]();
    #pragma omp target enter data map(to : rows[0:4])
    for (int i = 0; i < 4; i++) {
        #pragma omp target enter data map(to : rows[i][0:8])
    }
    #pragma omp target teams distribute parallel for collapse(2)
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < 8; j++) {
            double scratch[5] = {};
            scratch[j % 5] = std::cos(i * 1e7);
            rows[i][j] = i * j + scratch[2];
        }
    }
    for (int i = 0; i < 4; i++) {
        #pragma omp target exit data map(from : rows[i][0:8])
    }
    assert(std::abs(rows[3][7] - 21 - std::cos(3e7)) < 1e-9);
}

// Each region adds to the same cells, so each needs the wait before it.
static void add_later(int *cells, omp_depend_t *after) {
    #pragma omp target map(cells[:4]) nowait depend(depobj : *after)
    for (int i = 0; i < 4; i++) cells[i]++;
}

static void waits() {
    int cells[4] = {}, other;
    omp_depend_t reads, writes;
    #pragma omp depobj(reads) depend(in : other)
    #pragma omp depobj(writes) depend(mutexinoutset : other)
    add_later(cells, &reads);
    add_later(cells, &writes);
    #pragma omp taskwait depend(in : other)
    #pragma omp taskgroup
    add_later(cells, &reads);
    #pragma omp taskloop num_tasks(1) shared(cells)
    for (int i = 0; i < 1; i++) add_later(cells, &reads);
    #pragma omp parallel num_threads(2)
    {
        #pragma omp single
        #pragma omp task
        add_later(cells, &reads);
        #pragma omp for schedule(dynamic)
        for (int i = 0; i < 1; i++) add_later(cells, &reads);
        #pragma omp sections
        { add_later(cells, &reads); }
        #pragma omp single nowait
        {
            add_later(cells, &writes);
            #pragma omp task depend(in : other)
            add_later(cells, &reads);
        }
    }
    #pragma omp task if(0) final(1) shared(cells)
    add_later(cells, &reads);
    #pragma omp target data map(cells)
    add_later(cells, &reads);  // whose own clause brings the result back
    #pragma omp taskwait
    assert(cells[3] == 11);
}

static void side_by_side(float *a) {
    unsigned char pixels[24] = {};
    int i;
    #pragma omp target enter data map(to : a[:N]) nowait
    for (int colour = 0; colour < 3; colour++) {
        #pragma omp target simd map(to : a[:N]) nowait
        for (i = 0; i < 8; i++) pixels[3 * i + colour] = a[i] + colour;
    }
    #pragma omp taskwait
    #pragma omp target exit data map(release : a[:N]) nowait
    assert(pixels[23] == 9);
}

int main() {
    std::vector<float> a(N), b(N);
    for (int i = 0; i < N; i++) a[i] = i;
    reductions(a.data());
    levels(a.data(), b.data(), 3);
    data(a.data(), b.data());
    structures(a.data());
    rows_apart();
    waits();
    side_by_side(a.data());
    #pragma omp target
    printf("from the device: %d\n", 7);
    puts("all right");
}
