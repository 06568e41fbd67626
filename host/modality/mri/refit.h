/* Better coil maps, from an estimate of the image and every acquired line. */
#pragma once

#include "scan/coils.h"

/* `hybrid` is the data, transformed along the readout, and `taken` [width] marks its lines. `noise`
 * is the deviation of a real component. The new maps have unit norm. */
sl_status sl_refit_maps(sl_pool *pool, sl_coils hybrid, const bool *taken, double noise,
                        const float complex *image, sl_coils maps, sl_coils *refitted);
