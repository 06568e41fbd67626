#include "tests/support/dense.h"

#include <complex.h>

static double entry(array a, sl_matrices m, size_t i, size_t row, size_t column) {
    return a.host[i * m.stride + (m.transposed ? column * m.lead + row : row * m.lead + column)];
}

/* Matrices with gaps after each row and after each matrix. */
static array padded_matrices(sl_matrices *m, int batch, int rows, int columns, bool transposed) {
    const int lead = (transposed ? rows : columns) + 3;
    const size_t stride = (size_t)lead * (transposed ? columns : rows) + 5;
    const array values = random_array(batch * stride, 0.5, 1);
    *m = (sl_matrices){values.device, lead, stride, transposed};
    return values;
}

TEST(gemm_honours_transposes_leads_and_strides) {
    static const int CASES[][4] = {{1, 1, 1, 1},    {5, 3, 7, 1},    {4, 4, 4, 3},
                                   {33, 17, 65, 2}, {37, 16, 23, 3}, {7, 32, 5, 1}};
    for (int i = 0; i < SL_COUNT(CASES) * 12; i++) {
        const int *size = CASES[i / 12];
        sl_gemm g = {.m = size[0],
                     .n = size[1],
                     .k = size[2],
                     .batch = size[3],
                     .alpha = 0.5f,
                     .beta = (const float[]){0, 1, -2}[i / 4 % 3]};
        sl_matrices out;
        const array a = padded_matrices(&g.a, g.batch, g.m, g.k, i & 1);
        const array b = padded_matrices(&g.b, g.batch, g.k, g.n, i & 2);
        const array c = padded_matrices(&out, g.batch, g.m, g.n, false);
        double *expected = widened(c.host, c.count);
        for (size_t at = 0; at < (size_t)g.batch * g.m * g.n; at++) {
            const size_t n = at / g.n / g.m, row = at / g.n % g.m, column = at % g.n;
            const size_t to = n * out.stride + row * out.lead + column;
            expected[to] *= g.beta;
            for (int k = 0; k < g.k; k++)
                expected[to] += g.alpha * entry(a, g.a, n, row, k) * entry(b, g.b, n, k, column);
            if (g.beta == 0)
                c.host[to] = NAN;
        }
        g.c = to_device(c.host, c.count, sizeof(float));
        g.c_lead = out.lead;
        g.c_stride = out.stride;
        SL_DO(backend, gemm, &g);
        EXPECT_DEVICE(g.c, expected, c.count, 2e-6);
    }
}

/* A GPU has a kernel of its own for these. */
TEST(gemm_multiplies_many_sets_of_a_few_long_rows) {
    static const size_t CASES[][4] = {{16, 16, 136, 17}, {7, 10, 67, 16}, {1, 1, 4, 20}};
    for (int i = 0; i < SL_COUNT(CASES); i++) {
        const size_t m = CASES[i][0], n = CASES[i][1], k = CASES[i][2], batch = CASES[i][3];
        const array a = random_array(batch * m * k, 0, 1), b = random_array(batch * n * k, 0, 1);
        float *c = blank(batch * m * n);
        SL_DO(backend, gemm,
              &(sl_gemm){c,
                         (int)n,
                         m * n,
                         {a.device, (int)k, m * k},
                         {b.device, (int)k, n * k, true},
                         (int)m,
                         (int)n,
                         (int)k,
                         (int)batch,
                         .alpha = 1});
        for (size_t own = 0; own < batch; own++)
            EXPECT_DEVICE(c + own * m * n,
                          dense_product(widened(a.host + own * m * k, m * k),
                                        widened(b.host + own * n * k, n * k), m, k, n, true),
                          m * n, 2e-6);
    }
}

/* The system is made from its solutions. With the ridge negated, it has negative eigenvalues. */
TEST(cusolver_solve_positive_finds_the_solutions_or_says_that_it_cannot) {
    static const size_t CASES[][2] = {{1, 1}, {7, 3}, {400, 15}};
    for (int i = 0; i < SL_COUNT(CASES); i++) {
        const size_t n = CASES[i][0], count = CASES[i][1], floats = 2 * n * (n + count);
        const float complex *v = (float complex *)random_array(2 * n, 0, 1).host,
                            *x = (float complex *)random_array(2 * n * count, 0, 1).host;
        float complex *system = NEW(float complex, floats / 2);
        double *ridge = NEW(double, n), *negative = NEW(double, n);
        for (size_t row = 0; row < n; row++) {
            ridge[row] = (double)(n + row);
            negative[row] = -100 * ridge[row];
            for (size_t column = 0; column < n; column++)
                system[column * n + row] = v[row] * conjf(v[column]);
            for (size_t side = 0; side < count; side++) {
                double complex sum = ridge[row] * x[side * n + row];
                for (size_t column = 0; column < n; column++)
                    sum += (double complex)system[column * n + row] * x[side * n + column];
                system[(n + side) * n + row] = (float complex)sum;
            }
        }
        for (int fails = 0; fails < 2; fails++) {
            float *found = array_of((float *)system, floats).device;
            int *info = (int *)blank(2);
            SL_DO(backend, solve_positive, found, info,
                  to_device(fails ? negative : ridge, n, sizeof *ridge), (int)n, (int)count);
            const int *said = to_host(info, 2, sizeof *info);
            assert_int_equal(said[0] != 0 || said[1] != 0, fails);
            if (!fails)
                EXPECT_DEVICE(found + 2 * n * n, widened((float *)x, 2 * n * count), 2 * n * count,
                              1e-6);
        }
    }
}
