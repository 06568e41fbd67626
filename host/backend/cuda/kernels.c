/* The operations that are one launcher each. */
#include "backend/cuda/internal.h"

static void copy_rows(sl_backend *backend, void *to, size_t to_lead, const void *from,
                      size_t from_lead, size_t rows, size_t length) {
    SL_LAUNCH(backend, copy_rows, to, to_lead, from, from_lead, rows, length);
}

static void transpose(sl_backend *backend, float *to, const float *from, size_t rows,
                      size_t columns, size_t length) {
    SL_LAUNCH(backend, transpose, to, from, rows, columns, length);
}

static void take(sl_backend *backend, float *to, const float *from, const int *indices, int batch,
                 size_t count, size_t size) {
    SL_LAUNCH(backend, take, to, from, indices, batch, count, size);
}

static void pose(sl_backend *backend, float *to, const float *from, sl_shape s, const sl_pose *how,
                 bool back) {
    SL_LAUNCH(backend, pose, to, from, s, how, back);
}

static void shuffle(sl_backend *backend, void *to, const void *from, sl_shape fine, bool to_fine) {
    SL_LAUNCH(backend, shuffle, to, from, fine, to_fine);
}

static void resample(sl_backend *backend, void *to, const void *from,
                     const sl_resampling *resampling) {
    SL_LAUNCH(backend, resample, to, from, resampling);
}

static void epilogue(sl_backend *backend, void *y, sl_shape shape, const sl_epilogue *e) {
    SL_LAUNCH(backend, epilogue, y, shape, e);
}

static void norm_forward(sl_backend *backend, void *y, const sl_norm *norm) {
    SL_LAUNCH(backend, norm_forward, y, norm);
}

static void norm_backward(sl_backend *backend, const sl_gradient dx[2], const void *dy,
                          const sl_norm *norm) {
    SL_LAUNCH(backend, norm_backward, dx, dy, norm);
}

static void modulate_forward(sl_backend *backend, void *y, const void *x,
                             const sl_modulation *modulation) {
    SL_LAUNCH(backend, modulate_forward, y, x, modulation);
}

static void modulate_backward(sl_backend *backend, sl_gradient dx, const void *dy, const void *x,
                              const sl_modulation *modulation) {
    SL_LAUNCH(backend, modulate_backward, dx, dy, x, modulation);
}

static void gate_forward(sl_backend *backend, void *y, const void *x, const void *gate,
                         const float *bias, sl_shape shape) {
    SL_LAUNCH(backend, gate_forward, y, x, gate, bias, shape);
}

static void gate_backward(sl_backend *backend, void *dx, void *dgate, const void *dy, const void *x,
                          const void *gate, sl_shape shape) {
    SL_LAUNCH(backend, gate_backward, dx, dgate, dy, x, gate, shape);
}

static void combine(sl_backend *backend, void *to, size_t count, sl_sum sum) {
    SL_LAUNCH(backend, combine, to, count, sum);
}

static void clamp(sl_backend *backend, float *x, size_t count, float low, float high) {
    SL_LAUNCH(backend, clamp, x, count, low, high);
}

static void clamp_backward(sl_backend *backend, float *dy, const float *x, size_t count,
                           float bound) {
    SL_LAUNCH(backend, clamp_backward, dy, x, count, bound);
}

static void variation_ascend(sl_backend *backend, float *dual, const float *x, sl_shape s,
                             float step, float bound) {
    SL_LAUNCH(backend, variation_ascend, dual, x, s, step, bound);
}

static void variation_descend(sl_backend *backend, float *to, const float *x, const float *dual,
                              sl_shape s) {
    SL_LAUNCH(backend, variation_descend, to, x, dual, s);
}

static void multiply(sl_backend *backend, float *x, const float *pattern, int batch, size_t size) {
    SL_LAUNCH(backend, multiply, x, pattern, batch, size);
}

static void add_noise(sl_backend *backend, float *x, int batch, size_t size, float deviation,
                      sl_noise at) {
    SL_LAUNCH(backend, add_noise, x, batch, size, deviation, at);
}

static void dot(sl_backend *backend, double *dots, const float *x, const float *y, int batch,
                size_t size) {
    SL_LAUNCH(backend, dot, dots, x, y, batch, size);
}

static void add_ratio(sl_backend *backend, float *to, const float *x, sl_term y,
                      const double *above, const double *below, int batch, size_t size) {
    SL_LAUNCH(backend, add_ratio, to, x, y, above, below, batch, size);
}

static void conjugate_step(sl_backend *backend, sl_conjugate *c, int iteration, bool last) {
    SL_LAUNCH(backend, conjugate_step, c, iteration, last);
    float *next = c->spare;
    c->spare = c->direction;
    c->direction = next;
}

static void line_blocks(sl_backend *backend, float *blocks, sl_sense_maps e, float imaginary) {
    SL_LAUNCH(backend, line_blocks, blocks, e, imaginary);
}

static void project(sl_backend *backend, float *y, const float *x, const sl_radon *radon) {
    SL_LAUNCH(backend, project, y, x, radon);
}

static void backproject(sl_backend *backend, float *x, const float *y, const sl_radon *radon) {
    SL_LAUNCH(backend, backproject, x, y, radon);
}

static void gram_roots(sl_backend *backend, double *roots, const float *grams, int count, int n,
                       double *scratch) {
    SL_LAUNCH(backend, gram_roots, roots, grams, count, n, scratch);
}

static void logdet_score(sl_backend *backend, double *scores, const double *factor,
                         const double *roots, int count, int n, double *scratch) {
    SL_LAUNCH(backend, logdet_score, scores, factor, roots, count, n, scratch);
}

static void logdet_absorb(sl_backend *backend, double *factor, const double *roots,
                          const int *index, int n, double *scratch) {
    SL_LAUNCH(backend, logdet_absorb, factor, roots, index, n, scratch);
}

static void gather(sl_backend *backend, float *to, const float *from, const int *index, int n,
                   int batch, int count, size_t size) {
    SL_LAUNCH(backend, gather, to, from, index, n, batch, count, size);
}

static void whiten(sl_backend *backend, float *p, const float *s, float ridge, int batch, int m,
                   int length) {
    SL_LAUNCH(backend, whiten, p, s, ridge, batch, m, length);
}

static void local_gain(sl_backend *backend, double *gains, float *s, float *q, const float *seen,
                       float ridge, int count, int m) {
    SL_LAUNCH(backend, local_gain, gains, s, q, seen, ridge, count, m);
}

static void pick(sl_backend *backend, int *index, double *score, int *taken, const double *scores,
                 int terms, int count) {
    SL_LAUNCH(backend, pick, index, score, taken, scores, terms, count);
}

void sl_cuda_fill_kernels(sl_operations *table) {
    table->copy_rows = copy_rows;
    table->transpose = transpose;
    table->take = take;
    table->pose = pose;
    table->shuffle = shuffle;
    table->resample = resample;
    table->epilogue = epilogue;
    table->norm_forward = norm_forward;
    table->norm_backward = norm_backward;
    table->modulate_forward = modulate_forward;
    table->modulate_backward = modulate_backward;
    table->gate_forward = gate_forward;
    table->gate_backward = gate_backward;
    table->combine = combine;
    table->clamp = clamp;
    table->clamp_backward = clamp_backward;
    table->variation_ascend = variation_ascend;
    table->variation_descend = variation_descend;
    table->multiply = multiply;
    table->add_noise = add_noise;
    table->dot = dot;
    table->add_ratio = add_ratio;
    table->conjugate_step = conjugate_step;
    table->line_blocks = line_blocks;
    table->project = project;
    table->backproject = backproject;
    table->gram_roots = gram_roots;
    table->logdet_score = logdet_score;
    table->logdet_absorb = logdet_absorb;
    table->gather = gather;
    table->whiten = whiten;
    table->local_gain = local_gain;
    table->pick = pick;
}
