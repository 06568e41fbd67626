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
