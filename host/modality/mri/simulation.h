/* Fully sampled multi-coil k-space, simulated from an image. */
#pragma once

#include "scan/coils.h"

#include <stdint.h>

typedef struct {
    int coils;
    double noise; /* of a real component, as a fraction of the image's 99th percentile */
    bool add_phase;
    uint64_t seed;
} sl_simulation;

/* `image` has one coil. The simulated maps have unit norm at every pixel, so without noise the root
 * sum of squares is the image's magnitude, in its own units. */
sl_status sl_simulate(sl_pool *pool, sl_coils image, sl_simulation settings, sl_coils *kspace);
