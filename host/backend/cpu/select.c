/* The small factorisations behind greedy selection, with the candidates side by side. */
#include "backend/cpu/internal.h"

/* Outer-product Cholesky with diagonal pivoting. It stops at the rounding level of the float gram,
 * and leaves the remaining rows zero. */
static void gram_root(double *root, const float *gram, size_t n, double *rest) {
    double trace = 0;
    for (size_t i = 0; i < n * n; i++) {
        rest[i] = gram[i];
        root[i] = 0;
    }
    for (size_t i = 0; i < n; i++)
        trace += rest[i * n + i];
    for (double *v = root; v < root + n * n; v += n) {
        size_t pivot = 0;
        for (size_t i = 1; i < n; i++)
            if (rest[i * n + i] > rest[pivot * n + pivot])
                pivot = i;
        const double top = rest[pivot * n + pivot];
        if (!(top > SL_GRAM_FLOOR * trace))
            break;
        for (size_t i = 0; i < n; i++)
            v[i] = rest[pivot * n + i] / sqrt(top);
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j < n; j++)
                rest[i * n + j] -= v[i] * v[j];
    }
}

static void gram_roots(sl_backend *backend, double *roots, const float *grams, int count, int n,
                       double *scratch) {
    const size_t size = (size_t)n * n;
#pragma omp parallel for
    for (int j = 0; j < count; j++)
        gram_root(roots + j * size, grams + j * size, n, scratch + j * size);
}

/* R'R += v v' for each row v of the root, by Givens rotations. */
static void update_factor(double *factor, const double *root, size_t n, double *v) {
    for (size_t row = 0; row < n; row++) {
        memcpy(v, root + row * n, sizeof(double) * n);
        for (size_t k = 0; k < n; k++) {
            if (v[k] == 0)
                continue;
            double *r = factor + k * n;
            const double length = sqrt(r[k] * r[k] + v[k] * v[k]);
            const double cosine = r[k] / length, sine = v[k] / length;
            for (size_t i = k; i < n; i++) {
                const double old = r[i];
                r[i] = cosine * old + sine * v[i];
                v[i] = cosine * v[i] - sine * old;
            }
        }
    }
}

static void logdet_score(sl_backend *backend, double *scores, const double *factor,
                         const double *roots, int count, int n, double *scratch) {
    const size_t size = (size_t)n * n;
#pragma omp parallel for
    for (int j = 0; j < count; j++) {
        double *own = scratch + j * (size + n), score = 0;
        memcpy(own, factor, sizeof(double) * size);
        update_factor(own, roots + j * size, n, own + size);
        for (size_t k = 0; k < (size_t)n; k++)
            score += 2 * log(own[k * n + k]);
        scores[j] = score;
    }
}

static void logdet_absorb(sl_backend *backend, double *factor, const double *roots,
                          const int *index, int n, double *scratch) {
    update_factor(factor, roots + (size_t)*index * n * n, n, scratch);
}

static void gather(sl_backend *backend, float *to, const float *from, const int *index, int n,
                   int batch, int count, size_t size) {
    const size_t bytes = sizeof(float) * size;
    for (int i = 0; i < n; i++)
        SL_DO(backend, copy_rows, to + i * size, n * bytes, from + index[i] * size, count * bytes,
              batch, bytes);
}

typedef double small_matrix[SL_MAX_WHITENED][SL_MAX_WHITENED];

/* L L' = s + ridge I. No exact pivot is below the ridge, so one that rounding puts there is raised.
 */
static void cholesky(small_matrix l, const float *s, double ridge, int m) {
    for (int j = 0; j < m; j++) {
        for (int i = j; i < m; i++) {
            double sum = s[i * m + j];
            for (int k = 0; k < j; k++)
                sum -= l[i][k] * l[j][k];
            l[i][j] = i == j ? sqrt((sum < 0 ? 0 : sum) + ridge) : sum / l[j][j];
        }
    }
}

/* p [m, length] = inverse(l) p. */
SL_VECTORISED static void substitute(small_matrix l, float *p, size_t m, size_t length) {
    enum { RUN = 64 };
    for (size_t first = 0; first < length; first += RUN) {
        const size_t count = SL_MIN(length - first, RUN);
        for (size_t i = 0; i < m; i++) {
            double sums[RUN];
            for (size_t j = 0; j < count; j++)
                sums[j] = p[i * length + first + j];
            for (size_t k = 0; k < i; k++)
                for (size_t j = 0; j < count; j++)
                    sums[j] -= l[i][k] * p[k * length + first + j];
            for (size_t j = 0; j < count; j++)
                p[i * length + first + j] = (float)(sums[j] / l[i][i]);
        }
    }
}

static void whiten(sl_backend *backend, float *p, const float *s, float ridge, int batch, int m,
                   int length) {
#pragma omp parallel for
    for (size_t b = 0; b < (size_t)batch; b++) {
        small_matrix l;
        cholesky(l, s + b * m * m, ridge, m);
        substitute(l, p + b * m * length, m, length);
    }
}

/* trace(inverse(L L') q) is the sum of w q w' over the rows w of inverse(L). */
SL_INLINE double trace_of_size(small_matrix l, const float *q, int m) {
    small_matrix inverse;
    double sums[SL_MAX_BLOCK] = {0}, trace = 0;
    for (int i = 0; i < m; i++) {
        double w[SL_MAX_BLOCK], mixed[SL_MAX_BLOCK];
        for (int j = 0; j < m; j++) {
            w[j] = i == j;
            mixed[j] = 0;
        }
        for (int k = 0; k < i; k++) {
#pragma omp simd
            for (int j = 0; j < m; j++)
                w[j] -= l[i][k] * inverse[k][j];
        }
        for (int j = 0; j < m; j++)
            inverse[i][j] = w[j] * (1 / l[i][i]);
        for (int k = 0; k <= i; k++) {
#pragma omp simd
            for (int j = 0; j < m; j++)
                mixed[j] += inverse[i][k] * q[k * m + j];
        }
        for (int j = 0; j < m; j++)
            sums[j] += mixed[j] * inverse[i][j];
    }
    for (int j = 0; j < m; j++)
        trace += sums[j];
    return trace;
}

/* Any scan of 8 coils or more has 16 rows, and a known size keeps them in registers. */
SL_VECTORISED static double solved_trace(small_matrix l, const float *q, int m) {
    return m == 16 ? trace_of_size(l, q, 16) : trace_of_size(l, q, m);
}

static void local_gain(sl_backend *backend, double *gains, float *s, float *q, const float *seen,
                       float ridge, int count, int m) {
    if (seen) {
        const size_t square = (size_t)m * m;
        const sl_matrices z = {seen, 2 * m, 2 * square}, y = {seen + m, 2 * m, 2 * square},
                          flipped = {seen, 2 * m, 2 * square, true};
        SL_DO(backend, gemm, &(sl_gemm){s, m, square, z, flipped, m, m, m, count, -1, 1});
        SL_DO(backend, gemm, &(sl_gemm){q, m, square, y, flipped, m, m, m, count, -2, 1});
    }
#pragma omp parallel for
    for (size_t i = 0; i < (size_t)count; i++) {
        small_matrix l;
        cholesky(l, s + i * m * m, ridge, m);
        gains[i] = solved_trace(l, q + i * m * m, m);
    }
}

static void pick(sl_backend *backend, int *index, double *score, int *taken, const double *scores,
                 int terms, int count) {
    int best = -1;
    double top = 0;
    for (int j = 0; j < count; j++) {
        double sum = 0;
        for (size_t term = 0; term < (size_t)terms; term++)
            sum += scores[term * count + j];
        sum = isnan(sum) ? -INFINITY : sum;
        if (!taken[j] && (best < 0 || sum > top)) {
            best = j;
            top = sum;
        }
    }
    *index = best;
    *score = top;
    taken[best] = 1;
}

void sl_cpu_fill_select(sl_operations *table) {
    table->gram_roots = gram_roots;
    table->logdet_score = logdet_score;
    table->logdet_absorb = logdet_absorb;
    table->gather = gather;
    table->whiten = whiten;
    table->local_gain = local_gain;
    table->pick = pick;
}
