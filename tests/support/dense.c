#include "tests/support/dense.h"

#include <lapacke.h>
#include <string.h>

static double *copy(const double *a, size_t count) {
    return memcpy(NEW(double, count), a, sizeof(double) * count);
}

double dense_logdet(const double *a, size_t n) {
    double *lu = copy(a, n * n), sum = 0;
    assert_int_equal(LAPACKE_dgetrf(LAPACK_ROW_MAJOR, n, n, lu, n, NEW(int, n)), 0);
    for (size_t i = 0; i < n; i++)
        sum += log(fabs(lu[i * n + i]));
    return sum;
}

double *dense_solve(const double *a, const double *b, size_t n, size_t columns) {
    double *x = copy(b, n * columns);
    assert_int_equal(
        LAPACKE_dgesv(LAPACK_ROW_MAJOR, n, columns, copy(a, n * n), n, NEW(int, n), x, columns), 0);
    return x;
}

double *dense_product(const double *a, const double *b, size_t m, size_t k, size_t n,
                      bool transposed) {
    double *c = NEW(double, m *n);
    for (size_t at = 0; at < m * n; at++)
        for (size_t i = 0; i < k; i++)
            c[at] += a[at / n * k + i] * (transposed ? b[at % n * k + i] : b[i * n + at % n]);
    return c;
}

double *dense_ridge(double *a, size_t n, double ridge) {
    for (size_t i = 0; i < n; i++)
        a[i * n + i] += ridge;
    return a;
}
