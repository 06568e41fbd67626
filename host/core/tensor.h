/* The shapes and descriptions that host code and kernels share. Images are NHWC floats; a complex
 * number is two adjacent floats, so a complex image has two channels. */
#pragma once

#include "core/portable.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int batch, height, width, channels;
} sl_shape;

SL_PORTABLE size_t sl_pixels(sl_shape shape) {
    return (size_t)shape.height * shape.width;
}

SL_PORTABLE size_t sl_sample_size(sl_shape shape) {
    return sl_pixels(shape) * shape.channels;
}

SL_PORTABLE size_t sl_size(sl_shape shape) {
    return sl_sample_size(shape) * shape.batch;
}

/* One term of a linear combination. A term without values is left out. */
typedef struct {
    float weight;
    const float *values;
} sl_term;

/* With `factors`, which are in device memory, weight i is multiplied by factors[i]. A recorded step
 * takes the numbers that change between steps that way. */
typedef struct {
    sl_term term[3];
    const float *factors;
} sl_sum;

SL_PORTABLE float sl_weight_of(sl_sum sum, int i) {
    return sum.factors ? sum.term[i].weight * sum.factors[i] : sum.term[i].weight;
}

/* A sparse linear map along one axis: output i is the sum of weight[t] * input[index[t]] for t in
 * [start[i], start[i + 1]). */
typedef struct {
    const int *start, *index;
    const float *weight;
} sl_axis_map;

typedef struct {
    sl_shape in, out;
    sl_axis_map rows, columns;
} sl_resampling;

/* Cross-correlation with a square kernel. Zeros pad the top and left by `pad_before`, and the
 * bottom and right by `pad_after`. */
typedef struct {
    sl_shape in, out;
    int kernel, stride, pad_before, pad_after;
    bool gradient; /* conv_backward will be called */
} sl_conv_shape;

/* GroupNorm, then SiLU if asked. */
typedef struct {
    sl_shape shape;
    int groups;
    float epsilon;
    bool silu;
    const float *gain, *shift; /* [channels] */
    float *moments;            /* [batch, 2, channels]: the group's mean, then 1 / deviation */
    float *scratch;            /* sl_norm_scratch floats */
} sl_norm;

/* Sums run over tiles of this many pixels in float, and across tiles in double. */
enum { SL_NORM_TILE = 128 };

SL_PORTABLE int sl_norm_tiles(sl_shape shape) {
    return (int)((sl_pixels(shape) + SL_NORM_TILE - 1) / SL_NORM_TILE);
}

/* [batch, tiles, 2, channels] partial sums, then [batch, 2, channels] group means. */
SL_PORTABLE size_t sl_norm_scratch(sl_shape shape) {
    return (size_t)shape.batch * (sl_norm_tiles(shape) + 1) * 2 * shape.channels;
}

/* x * gain + shift by channel (both NULL: x itself), then SiLU if asked. */
typedef struct {
    sl_shape shape;
    const float *gain, *shift;
    bool silu;
} sl_modulation;

/* A dot product is summed in this many parts; see the backend's `dot`. */
enum { SL_DOT_PARTS = 64 };

/* The most rows that a candidate's block may have in the backend's `whiten` and `local_gain`. */
enum { SL_MAX_BLOCK = 32 };

/* Below this share of its trace, what remains of a float Gram matrix is rounding. */
#define SL_GRAM_FLOOR 1e-7
