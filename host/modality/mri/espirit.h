/* Coil maps by ESPIRiT (Uecker et al., 2014), from the central rows and columns of k-space. */
#pragma once

#include "scan/coils.h"

typedef struct {
    sl_coils first;         /* uncropped, with unit norm, and the image's low-resolution phase */
    double folded_fraction; /* of the image's energy, in pixels that need a second set */
    /* Only if asked for: the next eigenvectors, times their eigenvalues; and the low-resolution
     * coil images. */
    sl_coils second, smooth;
} sl_eigenmaps;

sl_status sl_espirit(sl_pool *pool, sl_coils kspace, int rows, int columns, double noise,
                     bool second_set, sl_eigenmaps *maps);
