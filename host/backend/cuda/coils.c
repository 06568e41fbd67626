/* The operations across coils. */
#include "backend/cuda/internal.h"

static void mix_coils(sl_backend *backend, float *to, const float *matrix, const float *from,
                      int out, int coils, size_t pixels) {
    SL_LAUNCH(backend, mix_coils, to, matrix, from, out, coils, pixels);
}

static void coil_product(sl_backend *backend, float *to, const float *from, const float *image,
                         int coils, size_t pixels) {
    SL_LAUNCH(backend, coil_product, to, from, image, coils * pixels, pixels, false);
}

static void coil_sum(sl_backend *backend, float *image, const float *from, const float *maps,
                     int coils, size_t pixels) {
    SL_LAUNCH(backend, coil_sum, image, from, maps, coils, pixels);
}

static void coil_norms(sl_backend *backend, float *norms, const float *from, float scale, int coils,
                       size_t pixels) {
    SL_LAUNCH(backend, coil_norms, norms, from, scale, coils, pixels);
}

static void normalise_coils(sl_backend *backend, float *maps, int coils, size_t pixels) {
    SL_LAUNCH(backend, normalise_coils, maps, coils, pixels);
}

static void eigenmaps(sl_backend *backend, const sl_pixel_matrices *m) {
    const size_t row = (size_t)m->coils * m->coils * m->span, vectors = (size_t)m->coils * m->width;
    float *rows = SL_DO(backend, allocate, 2 * sizeof(float) * m->height * (row + vectors));
    if (!rows)
        return;
    mix_coils(backend, rows, m->down, m->kernel, m->height, m->rows, row);
    SL_LAUNCH(backend, eigenmaps, m, rows, rows + 2 * row * m->height);
    SL_DO(backend, release, rows);
}

void sl_cuda_fill_coils(sl_operations *table) {
    table->mix_coils = mix_coils;
    table->coil_product = coil_product;
    table->coil_sum = coil_sum;
    table->coil_norms = coil_norms;
    table->normalise_coils = normalise_coils;
    table->eigenmaps = eigenmaps;
}
