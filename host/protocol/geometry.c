#include "protocol/geometry.h"

#include <string.h>

float *sl_crop(sl_pool *pool, const sl_geometry *g, const float *values) {
    const size_t height = g->picture.height, width = g->picture.width, lead = g->image.width;
    float *cropped = values ? SL_NEW(pool, float, height *width) : NULL;
    for (size_t y = 0; cropped && y < height; y++)
        memcpy(cropped + y * width,
               values + (y + (g->image.height - height) / 2) * lead + (lead - width) / 2,
               sizeof(float) * width);
    return cropped;
}
