/* Multi-coil Fourier encoding. Transforms along rows are our own kernel's, for a whole batch.
 *
 * cuFFT does whole planes, and the widths that the kernel does not serve. It takes a sample at a
 * time: the plans then serve any batch, and one sample's coil images (16 MB for 16 coils of
 * 384 x 320) fit in an A100's second-level cache.
 */
#include "backend/cuda/memory.h"

#include <cufft.h>
#include <stdlib.h>

enum { PLANES, ROWS, PLANS };

struct sl_sense {
    sl_backend *backend;
    const float *maps;
    int coils, height, width;
    size_t pixels, count; /* complex numbers in one image, and in all the coils' */
    float *work;          /* NULL where cuFFT has nothing to do */
    cufftHandle plans[PLANS];
    int planned;
};

static void sense_destroy(void *thing) {
    sl_sense *sense = thing;
    SL_ON_CARD_OF(sense->backend);
    sl_cuda_free(sense->backend, sense->work); /* first, since it waits for the transforms */
    for (int i = 0; i < sense->planned; i++)
        cufftDestroy(sense->plans[i]);
    free(sense);
}

static bool add_plan(sl_backend *backend, sl_sense *s, int rank, int *sides, int batch) {
    SL_ON_CARD_OF(backend);
    cufftHandle *plan = &s->plans[s->planned];
    if (!sl_cuda_check_library(
            backend, cufftPlanMany(plan, rank, sides, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, batch),
            "cufftPlanMany"))
        return false;
    s->planned++;
    return sl_cuda_check_library(backend, cufftSetStream(*plan, ((sl_cuda *)backend)->stream),
                                 "cufftSetStream");
}

static sl_sense *sense_create(sl_backend *backend, const float *maps, int coils, int height,
                              int width, bool rows_only) {
    sl_sense *s = calloc(1, sizeof *s);
    if (!s) {
        sl_fail(backend->error, SL_NO_MEMORY, "out of memory");
        return NULL;
    }
    const size_t pixels = (size_t)height * width;
    *s = (sl_sense){backend, maps, coils, height, width, pixels, coils * pixels};
    if (rows_only && sl_kernels_transform(width))
        return s;
    s->work = SL_DO(backend, allocate, 2 * sizeof(float) * s->count);
    int sides[] = {height, width};
    if (s->work &&
        (rows_only ? add_plan(backend, s, 1, sides + 1, coils * height)
                   : add_plan(backend, s, 2, sides, coils)) &&
        (sl_kernels_transform(width) || add_plan(backend, s, 1, sides + 1, coils * height)))
        return s;
    sense_destroy(s);
    return NULL;
}

static void transform(sl_backend *backend, const sl_sense *s, int plan, int direction) {
    SL_ON_CARD_OF(backend);
    cufftComplex *work = (cufftComplex *)s->work;
    sl_cuda_check_library(backend, cufftExecC2C(s->plans[plan], work, work, direction),
                          "cufftExecC2C");
}

static sl_sense_rows rows_of(const sl_sense *s, int batch) {
    return (sl_sense_rows){s->maps, batch, s->coils, s->height, s->width};
}

static void sense_encode(sl_backend *backend, sl_sense *s, float *k, const float *x,
                         const float *weights, int batch) {
    const float *maps = s->maps;
    if (!s->work) {
        SL_LAUNCH(backend, encode_rows, k, x, weights, rows_of(s, batch));
        return;
    }
    for (int n = 0; n < batch; n++, x += 2 * s->pixels, k += 2 * s->count) {
        SL_LAUNCH(backend, coil_product, s->work, maps, x, s->count, s->pixels, false);
        transform(backend, s, PLANES, CUFFT_FORWARD);
        SL_LAUNCH(backend, coil_product, k, s->work, weights, s->count, s->pixels, false);
    }
}

static void sense_decode(sl_backend *backend, sl_sense *s, float *x, const float *k,
                         const float *weights, int batch) {
    const float *maps = s->maps;
    if (!s->work) {
        SL_LAUNCH(backend, decode_rows, x, k, weights, rows_of(s, batch));
        return;
    }
    for (int n = 0; n < batch; n++, x += 2 * s->pixels, k += 2 * s->count) {
        SL_LAUNCH(backend, coil_product, s->work, k, weights, s->count, s->pixels, true);
        transform(backend, s, PLANES, CUFFT_INVERSE);
        SL_LAUNCH(backend, coil_sum, x, s->work, maps, s->coils, s->pixels);
    }
}

static void sense_normal(sl_backend *backend, sl_sense *s, float *to, const float *x,
                         const float *weights, int batch) {
    const float *maps = s->maps;
    if (sl_kernels_transform(s->width)) {
        SL_LAUNCH(backend, sense_normal, to, x, weights, rows_of(s, batch));
        return;
    }
    for (int n = 0; n < batch; n++, x += 2 * s->pixels, to += 2 * s->pixels) {
        SL_LAUNCH(backend, coil_product, s->work, maps, x, s->count, s->pixels, false);
        transform(backend, s, ROWS, CUFFT_FORWARD);
        SL_LAUNCH(backend, weigh_lines, s->work, weights, s->count, s->width);
        transform(backend, s, ROWS, CUFFT_INVERSE);
        SL_LAUNCH(backend, coil_sum, to, s->work, maps, s->coils, s->pixels);
    }
}

static void line_product(sl_backend *backend, float *to, const float *blocks, const float *x,
                         int bands, int coils, int width, int n) {
    if (sl_kernels_transform(width)) {
        SL_LAUNCH(backend, line_product, to, blocks, x, bands, coils, width, n);
        return;
    }
    const int rows = 2 * coils * width, d = 2 * width;
    const sl_matrices a = {blocks, d, (size_t)rows * d}, b = {x, d, (size_t)n * d, true};
    SL_DO(backend, gemm, &(sl_gemm){to, n, (size_t)rows * n, a, b, rows, n, d, bands, 1, 0});
}

void sl_cuda_fill_sense(sl_operations *table) {
    table->sense_create = sense_create;
    table->sense_destroy = sense_destroy;
    table->sense_encode = sense_encode;
    table->sense_decode = sense_decode;
    table->sense_normal = sense_normal;
    table->line_product = line_product;
}
