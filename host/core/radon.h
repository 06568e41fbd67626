/* Parallel-beam projection by Joseph's method, for host code and kernels.
 *
 * A pixel at distance d from a ray has the weight max(0, 1 - d / m) / m, for m the larger of |cos|
 * and |sin|. Distances are in fixed point, so both directions find the very same weights.
 */
#pragma once

#include "core/tensor.h"

#include <math.h>

/* One bin, which is a pixel wide. Sides of 2048 and 4096 bins then stay within an int. */
enum { SL_RADON_BITS = 18, SL_RADON_BIN = 1 << SL_RADON_BITS };

/* Pixel (x, y) falls at origin + x across + y down on the detector. */
typedef struct {
    int origin, across, down;
    float reach; /* 1 / m, in fixed point */
    float gain;  /* the operator's scale over m; 0 for an angle that is not measured */
} sl_view;

/* Projections are [batch, count, bins, channels]. */
typedef struct {
    sl_shape image;
    int count, bins;
    const sl_view *views; /* on the device */
} sl_radon;

SL_PORTABLE float sl_radon_weight(sl_view v, int distance) {
    const float weight = 1 - fabsf((float)distance) * v.reach;
    return weight > 0 ? weight : 0;
}

/* Two neighbouring values of `count`, of which the first is `distance` from the ray. */
SL_PORTABLE float sl_radon_pair(sl_view v, const float *values, int stride, int count, int first,
                                int distance, int step) {
    const int a = SL_MIN(SL_MAX(first, 0), count - 1), b = SL_MIN(SL_MAX(first + 1, 0), count - 1);
    const int at_a = a * stride, at_b = b * stride;
    const float near = sl_radon_weight(v, distance), far = sl_radon_weight(v, distance + step);
    return (a == first ? near : 0) * values[at_a] + (b == first + 1 ? far : 0) * values[at_b];
}

/* A ray crosses `lines` rows of the image, or columns if it is nearer the horizontal. */
typedef struct {
    int lines, length;
    int line_stride, stride; /* in floats */
    int line_step, step;     /* on the detector */
    float inverse_step;
} sl_walk;

SL_PORTABLE sl_walk sl_radon_walk(sl_view v, sl_shape s) {
    const int row = s.width * s.channels;
    const sl_walk rows = {s.height, s.width, row, s.channels, v.down, v.across, 0};
    const sl_walk columns = {s.width, s.height, s.channels, row, v.across, v.down, 0};
    sl_walk walk = fabsf((float)v.across) >= fabsf((float)v.down) ? rows : columns;
    walk.inverse_step = 1 / (float)walk.step;
    return walk;
}

/* What one line of one channel gives to a bin, short of the gain. */
SL_PORTABLE float sl_radon_cross(sl_view v, sl_walk w, const float *image, int line, int bin) {
    const int target = bin * SL_RADON_BIN - v.origin - line * w.line_step;
    const float position = (float)target * w.inverse_step;
    const int first = (int)position - (position < 0);
    return sl_radon_pair(v, image + (size_t)line * w.line_stride, w.stride, w.length, first,
                         first * w.step - target, w.step);
}

/* What one channel of one projection gives to a pixel, short of the gain. */
SL_PORTABLE float sl_radon_smear(sl_view v, const float *profile, int channels, int bins, int x,
                                 int y) {
    const int position = v.origin + x * v.across + y * v.down, first = position >> SL_RADON_BITS;
    return sl_radon_pair(v, profile, channels, bins, first, first * SL_RADON_BIN - position,
                         SL_RADON_BIN);
}
