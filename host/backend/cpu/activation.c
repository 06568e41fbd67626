/* Modulation with SiLU, gates and softmax, with their gradients. */
#include "backend/cpu/internal.h"

enum { PIECE_PIXELS = 64 };

SL_VECTORISED static void modulate_piece(float *y, const float *x, size_t pixels,
                                         const sl_modulation *m) {
    const size_t channels = m->shape.channels;
    const float *gain = m->gain, *shift = m->shift, *z = gain ? y : x;
    for (size_t p = 0; gain && p < pixels; p++) {
#pragma omp simd
        for (size_t c = 0; c < channels; c++)
            y[p * channels + c] = x[p * channels + c] * gain[c] + shift[c];
    }
    if (m->silu) {
#pragma omp simd
        for (size_t i = 0; i < pixels * channels; i++)
            y[i] = sl_silu(z[i]);
    } else if (!gain) {
        memcpy(y, x, sizeof(float) * pixels * channels);
    }
}

static void modulate_forward(sl_backend *backend, float *y, const float *x,
                             const sl_modulation *m) {
    const size_t pixels = m->shape.batch * sl_pixels(m->shape), channels = m->shape.channels;
#pragma omp parallel for
    for (size_t p = 0; p < pixels; p += PIECE_PIXELS)
        modulate_piece(y + p * channels, x + p * channels, SL_MIN(pixels - p, PIECE_PIXELS), m);
}

SL_VECTORISED static void modulate_gradient_piece(float *dx, const float *dy, const float *x,
                                                  size_t pixels, const sl_modulation *m) {
    const size_t channels = m->shape.channels, count = pixels * channels;
    if (m->silu) {
        const sl_modulation affine = {m->shape, m->gain, m->shift, false};
        modulate_piece(dx, x, pixels, &affine);
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            dx[i] = dy[i] * sl_silu_slope(dx[i]);
    } else {
        memcpy(dx, dy, sizeof(float) * count);
    }
    for (size_t p = 0; m->gain && p < pixels; p++) {
#pragma omp simd
        for (size_t c = 0; c < channels; c++)
            dx[p * channels + c] *= m->gain[c];
    }
}

static void modulate_backward(sl_backend *backend, float *dx, const float *dy, const float *x,
                              const sl_modulation *m) {
    const size_t pixels = m->shape.batch * sl_pixels(m->shape), channels = m->shape.channels;
#pragma omp parallel for
    for (size_t p = 0; p < pixels; p += PIECE_PIXELS)
        modulate_gradient_piece(dx + p * channels, dy + p * channels, x + p * channels,
                                SL_MIN(pixels - p, PIECE_PIXELS), m);
}

SL_VECTORISED static void gate_pixel(float *y, const float *x, const float *gate, const float *bias,
                                     int channels) {
#pragma omp simd
    for (int c = 0; c < channels; c++)
        y[c] = x[c] * sl_sigmoid(sl_sigmoid(gate[c])) + bias[c];
}

static void gate_forward(sl_backend *backend, float *y, const float *x, const float *gate,
                         const float *bias, sl_shape shape) {
    const size_t count = sl_size(shape);
#pragma omp parallel for
    for (size_t i = 0; i < count; i += shape.channels)
        gate_pixel(y + i, x + i, gate + i, bias, shape.channels);
}

SL_VECTORISED static void gate_gradient_piece(float *dx, float *dgate, const float *dy,
                                              const float *x, const float *gate, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const float inner = sl_sigmoid(gate[i]), outer = sl_sigmoid(inner);
        dx[i] = dy[i] * outer;
        dgate[i] = dy[i] * x[i] * outer * (1 - outer) * inner * (1 - inner);
    }
}

static void gate_backward(sl_backend *backend, float *dx, float *dgate, const float *dy,
                          const float *x, const float *gate, sl_shape shape) {
    const size_t count = sl_size(shape);
#pragma omp parallel for
    for (size_t i = 0; i < count; i += SL_CPU_PIECE)
        gate_gradient_piece(dx + i, dgate + i, dy + i, x + i, gate + i,
                            SL_MIN(count - i, SL_CPU_PIECE));
}

SL_VECTORISED static void softmax_row(float *p, int length) {
    float top = p[0], sum = 0;
#pragma omp simd reduction(max : top)
    for (int i = 0; i < length; i++)
        top = p[i] > top ? p[i] : top;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < length; i++) {
        p[i] = sl_exp(p[i] - top);
        sum += p[i];
    }
    const float scale = 1 / sum;
#pragma omp simd
    for (int i = 0; i < length; i++)
        p[i] *= scale;
}

static void softmax_forward(sl_backend *backend, float *p, size_t rows, int length) {
#pragma omp parallel for
    for (size_t row = 0; row < rows; row++)
        softmax_row(p + row * length, length);
}

SL_VECTORISED static void softmax_gradient_row(float *dp, const float *p, int length) {
    float mean = 0;
#pragma omp simd reduction(+ : mean)
    for (int i = 0; i < length; i++)
        mean += dp[i] * p[i];
#pragma omp simd
    for (int i = 0; i < length; i++)
        dp[i] = p[i] * (dp[i] - mean);
}

static void softmax_backward(sl_backend *backend, float *dp, const float *p, size_t rows,
                             int length) {
#pragma omp parallel for
    for (size_t row = 0; row < rows; row++)
        softmax_gradient_row(dp + row * length, p + row * length, length);
}

void sl_cpu_fill_activation(sl_operations *table) {
    table->modulate_forward = modulate_forward;
    table->modulate_backward = modulate_backward;
    table->gate_forward = gate_forward;
    table->gate_backward = gate_backward;
    table->softmax_forward = softmax_forward;
    table->softmax_backward = softmax_backward;
}
