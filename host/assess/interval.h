/* Each pixel's 90% interval, for a protocol that has one. Pictures are in host memory, in
 * the input's units. */
#pragma once

#include "assess/trust.h"

sl_status sl_find_interval(const sl_posterior *posterior, const float *spread, sl_fit fit,
                           float *half_width);

/* Only for the shipped prior and the default steps, where the maps and the prior fit the data. */
bool sl_interval_is_calibrated(const sl_posterior *posterior, sl_fit fit);

/* The NRMSE that intervals of these half-widths imply. */
double sl_predicted_nrmse(const float *half_width, const float *image, size_t pixels);
