/* What the files of the CPU backend share. Each fills its own part of the table. */
#pragma once

#include "backend/backend.h"
#include "core/simd.h"

#include <dnnl.h>
#include <string.h>

typedef struct {
    sl_backend base;
    sl_operations operations;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
} sl_cpu;

void sl_cpu_fill_layout(sl_operations *table);
void sl_cpu_fill_conv(sl_operations *table);
void sl_cpu_fill_norm(sl_operations *table);
void sl_cpu_fill_activation(sl_operations *table);
void sl_cpu_fill_update(sl_operations *table);
void sl_cpu_fill_sense(sl_operations *table);
void sl_cpu_fill_algebra(sl_operations *table);
void sl_cpu_fill_select(sl_operations *table);

/* Floats in one piece of an element-wise operation; a single piece is not worth more threads. */
enum { SL_CPU_PIECE = 8192 };

/* exp(x) to about 1e-7, without a call or a branch, so that loops over it vectorise. It saturates
 * near the ends of the float range and keeps NaN. */
static inline __attribute__((always_inline)) float sl_exp(float x) {
    x = x < -80.0f ? -80.0f : x;
    x = x > 80.0f ? 80.0f : x;
    /* Adding 1.5 * 2^23 rounds x / ln 2 to an integer n and leaves n in the low bits. */
    const float shifted = x * 1.44269504f + 12582912.0f, n = shifted - 12582912.0f;
    const float r = (x - n * 0.693359375f) + n * 2.12194440e-4f;
    float series = 1.0f / 5040;
    series = series * r + 1.0f / 720;
    series = series * r + 1.0f / 120;
    series = series * r + 1.0f / 24;
    series = series * r + 1.0f / 6;
    series = series * r + 0.5f;
    series = series * r * r + r + 1.0f;
    uint32_t bits;
    float power;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127u) << 23;
    memcpy(&power, &bits, sizeof power);
    return series * power;
}

static inline __attribute__((always_inline)) float sl_sigmoid(float x) {
    return 1.0f / (1.0f + sl_exp(-x));
}

static inline __attribute__((always_inline)) float sl_silu(float x) {
    return x / (1.0f + sl_exp(-x));
}

static inline __attribute__((always_inline)) float sl_silu_slope(float x) {
    const float s = sl_sigmoid(x);
    return s * (1.0f + x * (1.0f - s));
}
