/* The descriptions of network layers that host code and kernels share. Activations have their
 * shape's type; vectors by channel and statistics are float. */
#pragma once

#include "core/tensor.h"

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
    /* Unless it is 0, every epilogue has one residual, of this weight, and the same biases. */
    float residual;
} sl_conv_shape;

/* Statistics are summed over tiles of this many pixels in float, and across tiles in double. */
enum { SL_TILE = 256 };

SL_PORTABLE int sl_tiles(sl_shape shape) {
    return (int)((sl_pixels(shape) + SL_TILE - 1) / SL_TILE);
}

SL_PORTABLE int sl_tile_pixels(sl_shape shape, size_t tile) {
    const size_t left = sl_pixels(shape) - tile * SL_TILE, most = SL_TILE;
    return (int)SL_MIN(left, most);
}

/* Floats in a tensor's statistics, [batch, tiles, 2, channels]: a tile's mean, then its sum of
 * squares about that mean. */
SL_PORTABLE size_t sl_statistics_size(sl_shape shape) {
    return (size_t)shape.batch * sl_tiles(shape) * 2 * shape.channels;
}

/* weight * (values + bias). A convolution may leave its bias to its readers, which saves a pass. */
typedef struct {
    float weight;
    const void *values;
    const float *bias;
} sl_residual;

/* y += bias + residuals, then the statistics of y. Any of the pointers may be NULL. */
typedef struct {
    const float *bias;
    sl_residual residuals[2];
    float *statistics;
} sl_epilogue;

SL_PORTABLE bool sl_epilogue_adds(const sl_epilogue *e) {
    return e->bias || e->residuals[0].values || e->residuals[1].values;
}

SL_PORTABLE float sl_epilogue_bias(const sl_epilogue *e, int channel) {
    float sum = e->bias ? e->bias[channel] : 0;
    for (int i = 0; i < 2; i++)
        sum += e->residuals[i].bias ? e->residuals[i].weight * e->residuals[i].bias[channel] : 0;
    return sum;
}

/* values + bias, where the statistics are of the values alone. The bias may be NULL. */
typedef struct {
    int channels;
    const void *values;
    const float *bias, *statistics;
} sl_norm_input;

/* GroupNorm, then SiLU if asked, of two inputs side by side. The second may have no channels. */
typedef struct {
    sl_shape shape;
    sl_norm_input in[2];
    int groups;
    float epsilon;
    bool silu;
    const float *gain, *shift; /* [channels] */
    float *moments; /* [batch, 2, channels]: the group's mean less the bias, then 1 / deviation */
    float *scratch; /* sl_norm_scratch floats, for the gradient */
} sl_norm;

/* [batch, tiles, 2, channels] partial sums, then [batch, 2, channels] group means. */
SL_PORTABLE size_t sl_norm_scratch(sl_shape shape) {
    return sl_statistics_size(shape) + (size_t)shape.batch * 2 * shape.channels;
}

SL_PORTABLE float sl_norm_bias(const sl_norm *norm, int channel) {
    const bool second = channel >= norm->in[0].channels;
    const float *bias = second ? norm->in[1].bias : norm->in[0].bias;
    return bias ? bias[channel - (second ? norm->in[0].channels : 0)] : 0;
}

/* Adds one channel of one tile to the sums of x and of its square. */
SL_PORTABLE void sl_norm_add_tile(double sums[2], const sl_norm *norm, size_t sample, size_t tile,
                                  int channel) {
    const bool second = channel >= norm->in[0].channels;
    const size_t channels = second ? norm->in[1].channels : norm->in[0].channels;
    const float *at = (second ? norm->in[1].statistics : norm->in[0].statistics) +
                      (sample * sl_tiles(norm->shape) + tile) * 2 * channels + channel -
                      (second ? norm->in[0].channels : 0);
    const double mean = (double)at[0] + sl_norm_bias(norm, channel);
    sums[0] += mean * sl_tile_pixels(norm->shape, tile);
    sums[1] += mean * mean * sl_tile_pixels(norm->shape, tile) + at[channels];
}

/* (x + bias) * gain + shift by channel, then SiLU if asked. Each vector may be NULL. */
typedef struct {
    sl_shape shape;
    const float *bias, *gain, *shift;
    bool silu;
} sl_modulation;

/* Where an input's gradient goes, and what its other readers have already given it. */
typedef struct {
    void *values;
    sl_term extra;
} sl_gradient;

/* Self-attention over an image's pixels. The input has three times the channels of `shape`:
 * queries, keys, then values. A head is a run of consecutive channels. */
typedef struct {
    sl_shape shape;
    int heads;
    const void *qkv;
    void *kept, *scratch; /* from the forward pass to the backward one; and for one pass */
} sl_attention;

typedef struct {
    size_t kept, scratch;
} sl_attention_bytes;
