/* The sizes of an acquisition. A line is a k-space line, a CT angle or an image row. */
#pragma once

#include "core/pool.h"
#include "core/sense_maps.h"
#include "core/tensor.h"

typedef struct {
    sl_shape image;             /* the field of view, with the prior's channels */
    sl_shape picture;           /* its middle, which results show */
    int candidates, first, end; /* only the lines in [first, end) can be taken */
    size_t line_size;           /* the floats that one line holds */
    int points;                 /* the entries in a line's mask */
    bool is_pattern;            /* the solver follows those masks; otherwise it takes whole lines */
    const double *degrees;      /* of each line, where lines are angles; or NULL */
} sl_geometry;

/* The picture's part of values [image's pixels]. NULL for NULL, or on failure. */
float *sl_crop(sl_pool *pool, const sl_geometry *geometry, const float *values);
void sl_crop_into(float *to, const sl_geometry *geometry, const float *values);
