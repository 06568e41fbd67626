/* A network with its arena and a list of noise levels. Its calls allocate nothing and do not wait.
 * Images are float NHWC, in device memory. */
#pragma once

#include "prior/network.h"

typedef struct sl_denoiser sl_denoiser;

/* The network must be prepared, and outlive the denoiser. */
sl_status sl_denoiser_create(sl_pool *pool, const sl_network *network, const sl_level *levels,
                             int level_count, sl_denoiser **denoiser);

/* Puts every sample at the noise level of that index. */
void sl_denoiser_select(const sl_denoiser *denoiser, int level);

/* denoised = D(x). */
void sl_denoise(const sl_denoiser *denoiser, float *denoised, const float *x);

/* gradient = J' v, for the Jacobian J of the latest sl_denoise; once only, since it reuses the
 * memory of that call. `gradient` may be v. */
void sl_denoise_gradient(const sl_denoiser *denoiser, float *gradient, const float *v);
