/* Plain dense algebra in double, by LAPACK's general LU, for answers that share no code with ours.
 */
#pragma once

#include "tests/support/support.h"

/* log |det a|, for a [n, n]. */
double dense_logdet(const double *a, size_t n);

/* inverse(a) b, for a [n, n] and b [n, columns]. */
double *dense_solve(const double *a, const double *b, size_t n, size_t columns);

/* a [m, k] times b [k, n], or times the transpose of b [n, k]. */
double *dense_product(const double *a, const double *b, size_t m, size_t k, size_t n,
                      bool transposed);

/* Adds to the diagonal, and returns a. */
double *dense_ridge(double *a, size_t n, double ridge);
