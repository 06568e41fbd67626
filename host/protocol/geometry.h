/* The sizes of an acquisition. A line is a k-space line, a CT angle or an image row. */
#pragma once

#include "core/pool.h"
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

/* An object wider than the field of view is solved for in a wider image, with a wing on each side.
 * This is the column of the field of view on which a column of that image lands. */
static inline int sl_folded_column(int column, int unfolded_width, int width) {
    return (column - (unfolded_width - width) / 2 + width) % width;
}

/* The picture's part of values [image's pixels]. NULL for NULL, or on failure. */
float *sl_crop(sl_pool *pool, const sl_geometry *geometry, const float *values);
