/* Better coil maps, from an estimate of the image and all that was acquired. */
#pragma once

#include "operator/operator.h"
#include "scan/coils.h"

/* `by_image` measures a coil's map: it is the operator of one coil whose map is the image. `y`, on
 * the device, holds every coil's data, and `noise` is the deviation of a real component. The maps
 * have unit norm, before and after. */
sl_status sl_refit_maps(sl_pool *pool, const sl_operator *by_image, const float *y, double noise,
                        sl_coils maps, sl_coils *refitted);
