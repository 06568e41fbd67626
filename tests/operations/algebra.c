#include "tests/support/support.h"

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

TEST(eigen_gives_orthonormal_rows_that_rebuild_the_matrix) {
    static const size_t SIZES[] = {1, 2, 7, 33};
    EACH(size_t, size, SIZES) {
        const size_t n = *size;
        float *symmetric = NEW(float, n *n);
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j <= i; j++)
                symmetric[i * n + j] = symmetric[j * n + i] = (float)normal();
        float *matrix = to_device(symmetric, n * n, sizeof(float)), *found = blank(n);
        SL_DO(backend, eigen, found, matrix, (int)n);
        const float *v = to_host(matrix, n * n, sizeof(float)),
                    *values = to_host(found, n, sizeof(float));
        double *rebuilt = NEW(double, n *n), *products = NEW(double, n *n),
               *identity = NEW(double, n *n);
        for (size_t at = 0; at < n * n; at++) {
            identity[at] = at / n == at % n;
            for (size_t k = 0; k < n; k++) {
                rebuilt[at] += (double)values[k] * v[k * n + at / n] * v[k * n + at % n];
                products[at] += (double)v[at / n * n + k] * v[at % n * n + k];
            }
        }
        EXPECT_CLOSE(rebuilt, widened(symmetric, n * n), n * n, 1e-5);
        EXPECT_CLOSE(products, identity, n * n, 1e-5);
        for (size_t k = 1; k < n; k++)
            assert_true(values[k - 1] <= values[k]);
    }
}
