/* How far an estimate can be trusted. Images and pictures are in host memory. */
#pragma once

#include "study/acquisition.h"

typedef struct {
    double residual; /* the root mean square of y - A x, over the noise */
    double
        prior_misfit; /* the denoiser's squared error on x, over the variance of the noise added */
} sl_fit;

/* filled [pixels] = the part of x that the measurements do not determine, along x's own phase and
 * in the input's units. */
sl_status sl_find_filled(const sl_acquisition *a, const float *x, float *filled);

sl_status sl_find_fit(const sl_acquisition *a, const float *x, sl_fit *fit);

/* Warns where the data contradict the estimate, or the prior. */
void sl_warn_of_fit(const sl_acquisition *a, sl_fit fit);

/* The half-width of each pixel's 90% interval, for the MRI solver of the fast preset. */
sl_status sl_find_interval(const sl_acquisition *a, const float *spread, const float *filled,
                           sl_fit fit, float *half_width);

/* The NRMSE that intervals of these half-widths imply. */
double sl_predicted_nrmse(const float *half_width, const float *image, size_t pixels);
