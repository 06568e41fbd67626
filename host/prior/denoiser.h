/* A graph made ready on a device, for one batch size and a list of noise levels. Its calls allocate
 * nothing and do not wait. Images are NHWC, in device memory. */
#pragma once

#include "backend/device.h"
#include "prior/prior.h"

typedef struct sl_denoiser sl_denoiser;

/* The graph must outlive the denoiser. */
sl_status sl_denoiser_create(sl_pool *pool, sl_backend *backend, const sl_graph *graph, int batch,
                             bool gradient, const sl_level *levels, int level_count,
                             sl_denoiser **denoiser);

/* The device memory that it would take: the arena and the weights. */
sl_status sl_denoiser_bytes(sl_error *error, const sl_graph *graph, int batch, bool gradient,
                            size_t *bytes);

/* Puts every sample at the noise level of that index. */
void sl_denoiser_select(const sl_denoiser *denoiser, int level);

/* denoised = D(x). */
void sl_denoise(const sl_denoiser *denoiser, float *denoised, const float *x);

/* gradient = J' v, for the Jacobian J of the latest sl_denoise; once only, since it reuses the
 * memory of that call. `gradient` may be v. */
void sl_denoise_gradient(const sl_denoiser *denoiser, float *gradient, const float *v);
