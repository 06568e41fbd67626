/* How far an estimate can be trusted. Images and pictures are in host memory. */
#pragma once

#include "acquire/acquisition.h"

typedef struct {
    double missed;   /* the root mean square of y - A x, in the prior's units */
    double residual; /* that, over the noise */
    /* The denoiser's squared error on x, over the variance of the noise that was added to it. */
    double prior_misfit;
    double excess; /* the energy of the lines not taken, over that of their inner neighbours */
    bool misses_data, amplifies, unlike_prior; /* each is past its limit */
} sl_fit;

#define SL_UNKNOWN_FIT ((sl_fit){NAN, NAN, NAN, NAN})

/* filled [pixels] = the part of x that the measurements do not determine, along x's own phase and
 * in the input's units. */
sl_status sl_find_filled(const sl_posterior *posterior, const float *x, float *filled);

sl_status sl_find_fit(const sl_posterior *posterior, const float *x, sl_fit *fit);

/* Warns where the data contradict the estimate, or the prior. */
void sl_warn_of_fit(const sl_monitor *monitor, const sl_posterior *posterior, sl_fit fit);
