#include "modality/mri/mixing.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

static const float complex ONE = 1, ZERO = 0;

/* c [m, n] = a b, where a may be conjugated and transposed first. */
static void multiply(float complex *c, const float complex *a, bool a_adjoint,
                     const float complex *b, int m, size_t n, int k) {
    cblas_cgemm(CblasRowMajor, a_adjoint ? CblasConjTrans : CblasNoTrans, CblasNoTrans, m, (int)n,
                k, &ONE, a, a_adjoint ? m : k, b, (int)n, &ZERO, c, (int)n);
}

sl_coils sl_mix(sl_pool *pool, const sl_mixing *m, sl_coils data, bool back) {
    const sl_coils mixed =
        sl_coils_like(pool, (sl_coils){NULL, back ? m->coils : m->kept, data.height, data.width});
    if (mixed.values)
        multiply(mixed.values, back ? m->back : m->forward, false, data.values, mixed.coils,
                 sl_coil_size(data), data.coils);
    return mixed;
}

/* The eigenvectors of the coils' covariance, as columns, with the values ascending. */
static sl_status principal_axes(sl_error *error, sl_coils data, float complex *vectors,
                                float *values) {
    const int n = data.coils, size = (int)sl_coil_size(data);
    cblas_cherk(CblasRowMajor, CblasUpper, CblasNoTrans, n, size, 1, data.values, size, 0, vectors,
                n);
    if (LAPACKE_cheev(LAPACK_ROW_MAJOR, 'V', 'U', n, vectors, n, values) != 0)
        SL_REFUSE(error, SL_DIVERGED, "LAPACK could not factor the coils' covariance");
    return SL_OK;
}

/* Variances are drawn towards their mean by the fraction that so few samples leave uncertain. */
static sl_status whiten(sl_pool *pool, sl_coils noise, sl_mixing *m) {
    const size_t n = noise.coils;
    float *values = SL_NEW(pool, float, n);
    SL_TRY(pool->error->status);
    SL_TRY(principal_axes(pool->error, noise, m->back, values));
    const double mean = cblas_sasum((int)n, values, 1) / (double)n,
                 doubt = (double)n / (double)(n + sl_coil_size(noise));
    for (size_t v = 0; v < n; v++) {
        const float deviation =
            mean > 0 ? (float)sqrt((1 - doubt) * fmaxf(values[v], 0) / mean + doubt) : 1;
        for (size_t c = 0; c < n; c++) {
            m->forward[v * n + c] = conjf(m->back[c * n + v]) / deviation;
            m->back[c * n + v] *= deviation;
        }
    }
    return SL_OK;
}

sl_status sl_mixing_create(sl_pool *pool, sl_coils signal, const sl_coils *noise, int kept,
                           sl_mixing *m) {
    SL_SCOPED_POOL(scratch, pool->error);
    const size_t n = signal.coils;
    *m = (sl_mixing){signal.coils, kept, SL_NEW(pool, float complex, n *n),
                     SL_NEW(pool, float complex, n *n)};
    sl_mixing white = {signal.coils, signal.coils, SL_NEW(&scratch, float complex, n *n),
                       SL_NEW(&scratch, float complex, n *n)};
    float complex *axes = SL_NEW(&scratch, float complex, n *n),
                  *strongest = SL_NEW(&scratch, float complex, n *kept);
    float *values = SL_NEW(&scratch, float, n);
    SL_TRY(pool->error->status);
    for (size_t i = 0; i < n * n; i += n + 1)
        white.forward[i] = white.back[i] = axes[i] = 1;
    if (noise)
        SL_TRY(whiten(&scratch, *noise, &white));
    if (kept < signal.coils) {
        signal = sl_mix(&scratch, &white, signal, false);
        SL_TRY(pool->error->status);
        SL_TRY(principal_axes(pool->error, signal, axes, values));
    }
    for (size_t c = 0; c < n; c++)
        memcpy(strongest + c * kept, axes + c * n + n - kept, sizeof *axes * kept);
    multiply(m->forward, strongest, true, white.forward, kept, n, signal.coils);
    multiply(m->back, white.back, false, strongest, signal.coils, kept, signal.coils);
    return SL_OK;
}
