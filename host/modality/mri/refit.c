/* With the image fixed, the data are linear in the maps, as in JSENSE (Ying and Sheng, 2007). Each
 * map gains a sum of cosines, by ridge regression. Image rows are measured apart, so the normal
 * equations are a sum over rows, and all coils share their matrix.
 */
#include "modality/mri/refit.h"

#include "core/portable.h"
#include "core/simd.h"
#include "modality/mri/levels.h"
#include "protocol/tuning.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

#define ORDERS ((size_t)SL_TUNED.refit_orders)
#define TERMS (ORDERS * ORDERS)

/* [ORDERS, n] */
static const float *cosines(sl_pool *pool, int n) {
    float *values = SL_NEW(pool, float, ORDERS *n);
    for (int order = 0; values && order < (int)ORDERS; order++)
        for (int j = 0; j < n; j++)
            values[order * n + j] = (float)cos(SL_PI * (j + 0.5) * order / n);
    return values;
}

typedef struct {
    sl_coils hybrid, maps;
    const float complex *image;
    const float *down, *across; /* cosines */
    int *lines, count;
    float complex *waves; /* [count, width]: the transform's rows */
} regression;

/* products [ORDERS + coils, ORDERS]: what each term adds to row y's data, and then each coil's
 * residual, against each term. Scratch holds ORDERS + coils rows of width + count. */
static void row_products(const regression *r, size_t y, float complex *products,
                         float complex *scratch) {
    const int width = r->maps.width, rows = (int)ORDERS + r->maps.coils, count = r->count;
    const float complex one = 1, zero = 0, *image = r->image + y * width;
    float complex *seen = scratch + (size_t)rows * width;
    for (size_t i = 0; i < (size_t)rows; i++)
        for (size_t x = 0; x < (size_t)width; x++)
            scratch[i * width + x] =
                i < ORDERS
                    ? image[x] * r->across[i * width + x]
                    : image[x] * r->maps.values[((i - ORDERS) * r->maps.height + y) * width + x];
    cblas_cgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, count, width, &one, scratch, width,
                r->waves, width, &zero, seen, count);
    for (size_t c = 0; c < (size_t)r->maps.coils; c++) {
        const float complex *data = r->hybrid.values + (c * r->maps.height + y) * width;
        float complex *model = seen + (ORDERS + c) * count;
        for (int j = 0; j < count; j++)
            model[j] = data[r->lines[j]] - model[j];
    }
    cblas_cgemm(CblasRowMajor, CblasNoTrans, CblasConjTrans, rows, (int)ORDERS, count, &one, seen,
                count, seen, count, &zero, products, (int)ORDERS);
}

/* to [ORDERS] += weight * from. */
SL_VECTORISED static void add_orders(double complex *to, double weight, const float complex *from) {
    for (size_t i = 0; i < 2 * ORDERS; i++)
        ((double *)to)[i] += weight * ((const float *)from)[i];
}

/* By columns: the upper triangle of the matrix, and then each coil's right side. */
static void sum_rows(const regression *r, double complex *system, const float complex *products) {
    const size_t height = r->maps.height, rows = ORDERS + r->maps.coils;
#pragma omp parallel for schedule(dynamic)
    for (size_t column = 0; column < TERMS + (size_t)r->maps.coils; column++) {
        const bool term = column < TERMS;
        const size_t row = term ? column % ORDERS : column - TERMS + ORDERS;
        for (size_t y = 0; y < height; y++) {
            const double own = term ? r->down[column / ORDERS * height + y] : 1;
            for (size_t p = 0; p < SL_MIN(column / ORDERS + 1, ORDERS); p++)
                add_orders(system + column * TERMS + p * ORDERS, own * r->down[p * height + y],
                           products + (y * rows + row) * ORDERS);
        }
    }
}

static void add_terms(const regression *r, sl_coils to, const double complex *weights) {
#pragma omp parallel for
    for (size_t row = 0; row < (size_t)to.coils * to.height; row++) {
        const double complex *own = weights + row / to.height * TERMS;
        float complex *values = to.values + row * to.width;
        for (int x = 0; x < to.width; x++)
            values[x] = r->maps.values[row * to.width + x];
        for (size_t q = 0; q < ORDERS; q++) {
            double complex sum = 0;
            for (size_t p = 0; p < ORDERS; p++)
                sum += own[p * ORDERS + q] * r->down[p * to.height + row % to.height];
            for (int x = 0; x < to.width; x++)
                values[x] += (float complex)sum * r->across[q * to.width + x];
        }
    }
}

sl_status sl_refit_maps(sl_pool *pool, sl_coils hybrid, const bool *taken, double noise,
                        const float complex *image, sl_coils maps, sl_coils *refitted) {
    SL_SCOPED_POOL(scratch, pool->error);
    const size_t width = maps.width, rows = ORDERS + maps.coils;
    regression r = {hybrid,
                    maps,
                    image,
                    cosines(&scratch, maps.height),
                    cosines(&scratch, maps.width),
                    SL_NEW(&scratch, int, width),
                    .waves = SL_NEW(&scratch, float complex, width *width)};
    float complex *work = SL_NEW(&scratch, float complex, 2 * rows * width);
    float complex *products = SL_NEW(&scratch, float complex, maps.height *rows *ORDERS);
    double complex *system = SL_NEW(&scratch, double complex, (TERMS + maps.coils) * TERMS);
    *refitted = sl_coils_like(pool, maps);
    if (!r.down || !r.across || !refitted->values)
        return pool->error->status;
    for (int j = 0, middle = maps.width / 2; j < maps.width; j++) {
        for (int x = 0; taken[j] && x < maps.width; x++)
            r.waves[r.count * width + x] = (float complex)(
                cexp(-2 * SL_PI * I * (j - middle) * (x - middle) / maps.width) / sqrt(maps.width));
        r.lines[r.count] = j;
        r.count += taken[j];
    }
    for (size_t y = 0; y < (size_t)maps.height; y++)
        row_products(&r, y, products + y * rows * ORDERS, work);
    sum_rows(&r, system, products);
    for (int term = 0; term < (int)TERMS; term++) {
        const int p = term / (int)ORDERS, q = term % (int)ORDERS;
        system[(size_t)term * (TERMS + 1)] +=
            2 *
            pow(noise * (1 + (p * p + q * q) / pow(SL_TUNED.refit_knee, 2)) / SL_TUNED.refit_change,
                2);
    }
    double complex *weights = system + TERMS * TERMS;
    if (LAPACKE_zposv(LAPACK_COL_MAJOR, 'U', (int)TERMS, maps.coils, system, (int)TERMS, weights,
                      (int)TERMS) != 0)
        SL_REFUSE(pool->error, SL_DIVERGED, "LAPACK could not refit the coil maps");
    add_terms(&r, *refitted, weights);
    sl_normalise_maps(*refitted);
    return SL_OK;
}
