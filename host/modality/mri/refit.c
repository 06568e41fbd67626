/* With the image fixed, the data are linear in the maps, as in JSENSE (Ying and Sheng, 2007). Each
 * map gains a sum of cosines, by ridge regression. All coils share the matrix of the normal
 * equations, which comes from the operator alone, so any mask will do. */
#include "modality/mri/refit.h"

#include "core/portable.h"
#include "protocol/tuning.h"

#include <lapacke.h>
#include <math.h>

#define ORDERS (SL_TUNED.refit_orders)
#define TERMS ((size_t)ORDERS * ORDERS)

/* On the device. Term (p, q) is cosine p down the image times cosine q across it. */
typedef struct {
    const sl_operator *op;
    const float *down;   /* [ORDERS, height] */
    const float *across; /* [2 ORDERS, 2 width]: each cosine as real numbers, then as imaginary */
    float *half;         /* [images, ORDERS, 2 width] */
} basis;

static const float *cosines(sl_pool *pool, sl_backend *backend, size_t n, size_t parts) {
    SL_SCOPED_POOL(host, pool->error);
    const size_t count = ORDERS * parts * n * parts;
    float *values = SL_NEW(&host, float, count);
    for (size_t row = 0; values && row < ORDERS * parts; row++) {
        const size_t order = row / parts;
        for (size_t j = 0; j < n; j++)
            values[(row * n + j) * parts + row % parts] =
                (float)cos(SL_PI * ((double)j + 0.5) * (double)order / (double)n);
    }
    return values ? sl_to_device(pool, backend, values, count, sizeof *values) : NULL;
}

/* products [count, TERMS], complex: each of the images against each term. */
static void project(const basis *b, float *products, const float *images, int count) {
    const int height = b->op->image.height, row = 2 * b->op->image.width;
    SL_DO(b->op->backend, gemm,
          &(sl_gemm){b->half,
                     row,
                     (size_t)ORDERS * row,
                     {b->down, height},
                     {images, row, (size_t)height * row},
                     ORDERS,
                     row,
                     height,
                     count,
                     1,
                     0});
    SL_DO(b->op->backend, gemm,
          &(sl_gemm){products,
                     2 * ORDERS,
                     2 * TERMS,
                     {b->half, row, (size_t)ORDERS * row},
                     {b->across, row, 0, true},
                     ORDERS,
                     2 * ORDERS,
                     row,
                     count,
                     1,
                     0});
}

/* The images [ORDERS] of the terms (p, q), for every q. */
static void draw_terms(const basis *b, float *images, size_t p) {
    const int height = b->op->image.height, row = 2 * b->op->image.width;
    SL_DO(b->op->backend, gemm,
          &(sl_gemm){images,
                     row,
                     (size_t)height * row,
                     {b->down + p * height, 1},
                     {b->across, row, (size_t)2 * row},
                     height,
                     row,
                     1,
                     ORDERS,
                     1,
                     0});
}

/* maps [count] += the terms, times complex weights [count, TERMS]. */
static void add_terms(const basis *b, float *maps, const float *weights, int count) {
    const int height = b->op->image.height, row = 2 * b->op->image.width;
    SL_DO(b->op->backend, gemm,
          &(sl_gemm){b->half,
                     row,
                     0,
                     {weights, 2 * ORDERS},
                     {b->across, row},
                     count * ORDERS,
                     row,
                     2 * ORDERS,
                     1,
                     1,
                     0});
    SL_DO(b->op->backend, gemm,
          &(sl_gemm){maps,
                     row,
                     (size_t)height * row,
                     {b->down, height, 0, true},
                     {b->half, row, (size_t)ORDERS * row},
                     height,
                     row,
                     ORDERS,
                     count,
                     1,
                     1});
}

/* By columns, complex: the matrix [TERMS, TERMS], and then each coil's right side. */
static sl_status normal_equations(const basis *b, float *system, const float *maps, const float *y,
                                  int coils) {
    const sl_operator *op = b->op;
    SL_SCOPED_POOL(pool, op->backend->error);
    const size_t size = sl_size(op->image), measured = op->candidates * op->block * coils,
                 column = 2 * TERMS;
    float *terms = SL_DEVICE_NEW(&pool, op->backend, float, ORDERS *size);
    float *seen = SL_DEVICE_NEW(&pool, op->backend, float, SL_MAX(ORDERS, coils) * size);
    float *missed = SL_DEVICE_NEW(&pool, op->backend, float, measured);
    SL_TRY(pool.error->status);
    for (size_t p = 0; p < (size_t)ORDERS; p++, system += ORDERS * column) {
        draw_terms(b, terms, p);
        op->normal(op, seen, terms, ORDERS);
        project(b, system, seen, ORDERS);
    }
    op->forward(op, missed, maps, coils);
    SL_DO(op->backend, combine, missed, measured, SL_SUM({1, y}, {-1, missed}));
    op->adjoint(op, seen, missed, coils);
    project(b, system, seen, coils);
    return pool.error->status;
}

/* Replaces the right sides by the weights. */
static sl_status solve(sl_error *error, float complex *system, int coils, double noise) {
    SL_SCOPED_POOL(pool, error);
    const size_t matrix = TERMS * TERMS, count = matrix + (size_t)coils * TERMS;
    double complex *wide = SL_NEW(&pool, double complex, count);
    SL_TRY(error->status);
    for (size_t i = 0; i < count; i++)
        wide[i] = system[i];
    for (size_t term = 0; term < TERMS; term++) {
        const int p = (int)term / ORDERS, q = (int)term % ORDERS;
        const double expected =
            SL_TUNED.refit_change / (1 + (p * p + q * q) / pow(SL_TUNED.refit_knee, 2));
        wide[term * (TERMS + 1)] += 2 * pow(noise / expected, 2);
    }
    const int n = (int)TERMS;
    if (LAPACKE_zposv(LAPACK_COL_MAJOR, 'U', n, coils, wide, n, wide + matrix, n) != 0)
        SL_REFUSE(error, SL_DIVERGED, "LAPACK could not refit the coil maps");
    for (size_t i = matrix; i < count; i++)
        system[i] = (float complex)wide[i];
    return SL_OK;
}

sl_status sl_refit_maps(const sl_operator *by_image, const float *y, double noise,
                        sl_device_coils maps) {
    sl_backend *be = by_image->backend;
    SL_SCOPED_POOL(scratch, be->error);
    const size_t matrix = TERMS * TERMS, weights = (size_t)maps.coils * TERMS,
                 entry = sizeof(float complex);
    const basis b = {by_image, cosines(&scratch, be, maps.height, 1),
                     cosines(&scratch, be, maps.width, 2),
                     SL_DEVICE_NEW(&scratch, be, float,
                                   (size_t)2 * SL_MAX(maps.coils, ORDERS) * ORDERS * maps.width)};
    float *system = SL_DEVICE_NEW(&scratch, be, float, 2 * (matrix + weights));
    SL_TRY(be->error->status);
    SL_TRY(normal_equations(&b, system, maps.values, y, maps.coils));
    float complex *host = sl_to_host(&scratch, be, system, matrix + weights, entry);
    SL_TRY(be->error->status);
    SL_TRY(solve(be->error, host, maps.coils, noise));
    SL_DO(be, upload, system, host + matrix, weights * entry);
    add_terms(&b, maps.values, system, maps.coils);
    SL_DO(be, normalise_coils, maps.values, maps.coils, sl_plane_size(maps));
    return be->error->status;
}
