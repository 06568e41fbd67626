/* The noise that a full scan's root sum of squares holds, and a reconstruction lacks. */
#pragma once

#include "modality/measurements.h"
#include "scan/coils.h"

/* The power in a pixel, over all coils, of the noise in the samples of the band that were not
 * taken. `kspace` gives only the sizes. */
sl_status sl_noise_floor(sl_error *error, sl_coils kspace, const sl_measurements *m, double *power);
