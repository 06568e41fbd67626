/* Multi-coil Fourier encoding. Transforms along rows are our own kernels', for a whole batch.
 *
 * cuFFT does whole planes, and rows longer than SL_LONGEST_ROW. It takes a sample at a time: the
 * plans then serve any batch, and one sample's coil images (16 MB for 16 coils of 384 x 320) fit in
 * an A100's second-level cache.
 */
#include "backend/cuda/memory.h"

#include <cufft.h>
#include <stdlib.h>

struct sl_sense {
    sl_backend *backend;
    sl_sense_maps encoding;
    const float *tables;
    float *filter;
    float *work; /* NULL where cuFFT has nothing to do */
    cufftHandle plan;
    bool planned, rows_only;
};

/* Made at a width's first use, and kept. NULL on failure. */
static const float *tables_for(sl_backend *backend, int width) {
    float **tables = &((sl_cuda *)backend)->row_tables[width];
    if (!*tables && (*tables = SL_DO(backend, allocate, sizeof(float) * SL_ROW_TABLE_FLOATS)))
        SL_LAUNCH(backend, row_tables, *tables, width);
    return *tables;
}

static void sense_destroy(void *thing) {
    sl_sense *sense = thing;
    SL_ON_CARD_OF(sense->backend);
    sl_cuda_free(sense->backend, sense->work); /* first, since it waits for the transforms */
    if (sense->planned)
        cufftDestroy(sense->plan);
    SL_DO(sense->backend, release, sense->filter);
    free(sense);
}

static size_t samples_of(const sl_sense *s) {
    return (size_t)s->encoding.height * s->encoding.lines;
}

static bool prepare_rows(sl_backend *backend, sl_sense *s) {
    s->tables = tables_for(backend, s->encoding.lines);
    s->filter = SL_DO(backend, allocate, sizeof(float) * SL_ROW_FILTER_FLOATS);
    return s->tables && s->filter;
}

static bool prepare_cufft(sl_backend *backend, sl_sense *s) {
    SL_ON_CARD_OF(backend);
    const sl_sense_maps e = s->encoding;
    int sides[] = {e.height, e.lines};
    s->work = SL_DO(backend, allocate, 2 * sizeof(float) * e.coils * samples_of(s));
    s->planned = s->work && sl_cuda_check_library(
                                backend,
                                cufftPlanMany(&s->plan, 2 - s->rows_only, sides + s->rows_only,
                                              NULL, 1, 0, NULL, 1, 0, CUFFT_C2C,
                                              s->rows_only ? e.coils * e.height : e.coils),
                                "cufftPlanMany");
    return s->planned &&
           sl_cuda_check_library(backend, cufftSetStream(s->plan, ((sl_cuda *)backend)->stream),
                                 "cufftSetStream");
}

static sl_sense *sense_create(sl_backend *backend, sl_sense_maps e, bool rows_only) {
    sl_sense *s = calloc(1, sizeof *s);
    if (!s) {
        sl_fail(backend->error, SL_NO_MEMORY, "out of memory");
        return NULL;
    }
    *s = (sl_sense){backend, e, .rows_only = rows_only};
    const bool is_short = e.lines <= SL_LONGEST_ROW;
    if ((!is_short || prepare_rows(backend, s)) &&
        ((is_short && rows_only) || prepare_cufft(backend, s)))
        return s;
    sense_destroy(s);
    return NULL;
}

static void transform(sl_backend *backend, const sl_sense *s, int direction) {
    SL_ON_CARD_OF(backend);
    cufftComplex *work = (cufftComplex *)s->work;
    SL_NOTE_SHAPE(s->encoding.coils, s->encoding.height, s->encoding.lines, s->rows_only);
    sl_cuda_check_library(backend, cufftExecC2C(s->plan, work, work, direction), "cufftExecC2C");
}

static sl_sense_rows rows_of(const sl_sense *s, int batch) {
    return (sl_sense_rows){s->encoding, s->tables, s->filter, batch};
}

static size_t image_floats(const sl_sense *s) {
    return (size_t)2 * s->encoding.height * sl_unfolded_width(s->encoding);
}

static void sense_encode(sl_backend *backend, sl_sense *s, float *k, const float *x,
                         const float *weights, int batch) {
    if (!s->work) {
        SL_LAUNCH(backend, encode_rows, k, x, weights, rows_of(s, batch));
        return;
    }
    const size_t count = s->encoding.coils * samples_of(s);
    for (int n = 0; n < batch; n++, x += image_floats(s), k += 2 * count) {
        SL_LAUNCH(backend, coil_images, s->work, x, s->encoding);
        transform(backend, s, CUFFT_FORWARD);
        SL_LAUNCH(backend, coil_product, k, s->work, weights, count, samples_of(s), false);
    }
}

static void sense_decode(sl_backend *backend, sl_sense *s, float *x, const float *k,
                         const float *weights, int batch) {
    if (!s->work) {
        SL_LAUNCH(backend, decode_rows, x, k, weights, rows_of(s, batch));
        return;
    }
    const size_t count = s->encoding.coils * samples_of(s);
    for (int n = 0; n < batch; n++, x += image_floats(s), k += 2 * count) {
        SL_LAUNCH(backend, coil_product, s->work, k, weights, count, samples_of(s), true);
        transform(backend, s, CUFFT_INVERSE);
        SL_LAUNCH(backend, coil_sum, x, s->work, s->encoding);
    }
}

static void sense_select(sl_backend *backend, sl_sense *s, const float *weights) {
    SL_LAUNCH(backend, row_filter, s->filter, weights, s->encoding.lines);
}

static void sense_normal(sl_backend *backend, sl_sense *s, float *to, const float *x, int batch) {
    SL_LAUNCH(backend, sense_normal, to, x, rows_of(s, batch));
}

static void sense_solve(sl_backend *backend, sl_sense *s, const sl_conjugate *c, const float *b,
                        int iterations) {
    SL_LAUNCH(backend, sense_solve, c, b, iterations, rows_of(s, c->batch));
}

static void line_product(sl_backend *backend, float *to, const float *blocks, const float *x,
                         sl_sense_maps e, int n) {
    if (e.lines > SL_LONGEST_ROW) {
        const int rows = 2 * e.coils * e.lines, d = 2 * sl_unfolded_width(e);
        const sl_matrices a = {blocks, d, (size_t)rows * d}, b = {x, d, (size_t)n * d, true};
        SL_DO(backend, gemm, &(sl_gemm){to, n, (size_t)rows * n, a, b, rows, n, d, e.height, 1, 0});
        return;
    }
    const float *tables = tables_for(backend, e.lines);
    if (tables)
        SL_LAUNCH(backend, line_product, to, blocks, x, e, n, tables);
}

void sl_cuda_fill_sense(sl_operations *table) {
    table->sense_create = sense_create;
    table->sense_destroy = sense_destroy;
    table->sense_encode = sense_encode;
    table->sense_decode = sense_decode;
    table->sense_select = sense_select;
    table->sense_normal = sense_normal;
    table->sense_solve = sense_solve;
    table->line_product = line_product;
}
