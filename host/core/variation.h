/* One pixel of the two halves of a step on the dual of total variation, for either backend. The
 * gradient takes forward differences, and is zero past the last row and column. The dual is
 * [pixels, 2, channels]: down, then across. */
#pragma once

#include "core/tensor.h"

#include <math.h>

SL_PORTABLE void sl_ascend_pixel(float *dual, const float *x, sl_shape s, size_t pixel, float step,
                                 float bound) {
    const size_t channels = s.channels, width = s.width, at = pixel * channels;
    const size_t down = pixel / width + 1 < (size_t)s.height ? width * channels : 0,
                 across = pixel % width + 1 < width ? channels : 0;
    float *own = dual + 2 * at, energy = 0;
    for (size_t i = 0; i < 2 * channels; i++) {
        const size_t from = at + (i < channels ? i : i - channels);
        own[i] += step * (x[from + (i < channels ? down : across)] - x[from]);
        energy += own[i] * own[i];
    }
    const float factor = energy > bound * bound ? bound / sqrtf(energy) : 1;
    for (size_t i = 0; i < 2 * channels; i++)
        own[i] *= factor;
}

SL_PORTABLE void sl_descend_pixel(float *to, const float *x, const float *dual, sl_shape s,
                                  size_t pixel) {
    const size_t channels = s.channels, width = s.width, row = pixel / width,
                 column = pixel % width;
    for (size_t c = 0; c < channels; c++) {
        const float *down = dual + 2 * pixel * channels + c, *across = down + channels;
        to[pixel * channels + c] =
            x[pixel * channels + c] + (row + 1 < (size_t)s.height ? *down : 0) -
            (row ? *(down - 2 * width * channels) : 0) + (column + 1 < width ? *across : 0) -
            (column ? *(across - 2 * channels) : 0);
    }
}
