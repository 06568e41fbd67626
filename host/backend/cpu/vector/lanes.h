/* Vectors of SL_LANES floats. The Makefile compiles this folder once for each width. */
#pragma once

#include "backend/cpu/internal.h"

#ifndef SL_LANES
#define SL_LANES 4
#endif
#if SL_LANES > 4
#include <immintrin.h>
#endif

/* The name of this width's copy of a function. */
#define SL_JOIN(name, lanes) name##_##lanes
#define SL_WITH_LANES(name, lanes) SL_JOIN(name, lanes)
#define SL_WIDE(name) SL_WITH_LANES(name, SL_LANES)

enum { LANES = SL_LANES };
typedef float vec __attribute__((vector_size(4 * SL_LANES), aligned(4), may_alias));
typedef uint32_t vec_bits __attribute__((vector_size(4 * SL_LANES)));

void SL_WIDE(sl_cpu_fill_winograd)(sl_cpu *cpu);
void SL_WIDE(sl_cpu_fill_product)(sl_cpu *cpu);
void SL_WIDE(sl_cpu_fill_lines)(sl_cpu *cpu);
void SL_WIDE(sl_cpu_fill_norm)(sl_operations *table);
void SL_WIDE(sl_cpu_fill_activation)(sl_operations *table);
void SL_WIDE(sl_cpu_fill_attention)(sl_operations *table);

SL_INLINE size_t whole_vectors(size_t floats) {
    return (floats + LANES - 1) / LANES * LANES;
}

SL_INLINE vec splat(float value) {
    return value - (vec){0};
}

/* These two move the first n lanes, and `load` makes the others zero. */
SL_INLINE vec load(const float *from, int n) {
    if (n == LANES)
        return *(const vec *)from;
#if SL_LANES == 16
    return _mm512_maskz_loadu_ps((__mmask16)((1 << n) - 1), from);
#elif SL_LANES == 8
    return _mm256_maskload_ps(from, (__m256i)((vec_bits){0, 1, 2, 3, 4, 5, 6, 7} < (uint32_t)n));
#else
    vec value = {0};
    memcpy(&value, from, sizeof(float) * n);
    return value;
#endif
}

SL_INLINE void store(float *to, vec value, int n) {
    if (n == LANES)
        *(vec *)to = value;
    else
        for (int lane = 0; lane < n; lane++)
            to[lane] = value[lane];
}

/* Runs the statements for each vector of `count` floats, with `at` its start and `n` its lanes. */
#define EACH_VECTOR(at, n, count, ...)                                                             \
    do {                                                                                           \
        size_t at = 0;                                                                             \
        for (const int n = LANES; (at) + LANES <= (size_t)(count); (at) += LANES) {                \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        if ((at) < (size_t)(count)) {                                                              \
            const int n = (int)((count) % LANES);                                                  \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

/* The larger of the two; b where either is NaN. */
SL_INLINE vec larger(vec a, vec b) {
#if SL_LANES == 16
    return _mm512_max_ps(a, b);
#elif SL_LANES == 8
    return _mm256_max_ps(a, b);
#else
    const vec_bits first = (vec_bits)(a > b);
    return (vec)(((vec_bits)a & first) | ((vec_bits)b & ~first));
#endif
}

#define SL_LOG2_E 1.44269504f

/* 2^x to 2e-7, for x below 127. It stops falling at 2^-100, since subnormal numbers are slow. */
SL_INLINE vec power_of_two(vec x) {
    x = larger(splat(-100), x);
    /* Adding 1.5 * 2^23 rounds x to a whole number, which is left in the low bits. */
    const float offset = 12582912.0f + 127;
    const vec shifted = x + offset, f = x - (shifted - offset);
    vec series = f * 1.32647272e-3f + 9.67151265e-3f;
    series = series * f + 5.55073374e-2f;
    series = series * f + 2.40222421e-1f;
    series = series * f + 6.93146978e-1f;
    return (series * f + 1) * (vec)((vec_bits)shifted << 23);
}

SL_INLINE vec one_plus_exp_minus(vec x) {
    return 1 + power_of_two(larger(splat(-69), x) * -SL_LOG2_E);
}

SL_INLINE vec sigmoid(vec x) {
    return 1 / one_plus_exp_minus(x);
}

SL_INLINE vec silu(vec x) {
    return x / one_plus_exp_minus(x);
}

SL_INLINE vec silu_slope(vec x) {
    const vec s = sigmoid(x);
    return s * (1 + x * (1 - s));
}
