/* The error that a reconstruction is expected to have, for a protocol with intervals. Pictures are
 * in host memory, in the input's units. */
#pragma once

#include "assess/trust.h"

/* Pictures of the field of view. */
typedef struct {
    const float *image, *spread;
    double noise_floor; /* the power that a full scan's picture has, and the image lacks */
    double missed;      /* as in sl_fit */
} sl_error_signs;

/* For each pixel: the half-width of its 90% interval, and the root of its expected squared error.
 */
sl_status sl_find_interval(const sl_posterior *posterior, sl_error_signs signs, float *half_width,
                           float *error);

/* The slices that the prior's factors were fitted on. It is 0 for other steps than theirs, and
 * where the maps or the prior do not fit the data. */
int sl_calibration_slices(const sl_posterior *posterior, sl_fit fit);

double sl_predicted_nrmse(const float *error, const float *image, size_t pixels);
