/* Parallel-beam CT: line integrals over the square root of the image's longer side, so that one
 * angle has a norm near 1. Measurements are [angles, bins, channels], and a bin is a pixel wide.
 * At 0 degrees the rays run down the columns, and they turn anticlockwise. */
#pragma once

#include "operator/operator.h"

typedef struct {
    const double *degrees;
    int count, bins;
} sl_beam;

sl_status sl_ct_create(sl_pool *pool, sl_backend *backend, sl_shape image, sl_beam beam,
                       sl_operator **op);
