/* What the samplers share: a batch of chains that go down a list of noise levels. */
#pragma once

#include "prior/denoiser.h"
#include "sampler/sampler.h"

enum { SL_CHAIN_IMAGES = 5, SL_CHAIN_DOTS = 3 };

typedef struct {
    const sl_problem *problem;
    const sl_sampler *sampler;
    sl_backend *backend;
    sl_denoiser *denoiser;
    const double *sigmas; /* [steps + 1], ending in 0 */
    int batch;
    size_t size, count; /* floats in one image, and in the batch */
    sl_noise noise;     /* the batch's first sample, at step 0 */
    float *x;           /* the state, which the caller provides */
    /* Scratch, for each sampler to name. */
    float *images[SL_CHAIN_IMAGES];
    float *measurements; /* DPS only */
    double *dots[SL_CHAIN_DOTS];
} sl_chain;

/* Allocates all that the steps need. */
sl_status sl_chain_create(sl_pool *pool, const sl_problem *problem, const sl_sampler *sampler,
                          const sl_graph *graph, int batch, sl_chain *chain);

/* x += deviation * the noise of that step. The start takes step 0, and step i takes i + 1. */
void sl_chain_add_noise(const sl_chain *chain, double deviation, int step);

/* Each moves the state from level `step` to the next. None allocates or waits. */
void sl_dps_step(const sl_chain *chain, int step);
void sl_forward_step(const sl_chain *chain, int step);
void sl_ddpm_step(const sl_chain *chain, int step);

/* Prepares the forward-only sampler, and adds A'y to the state. */
void sl_forward_start(const sl_chain *chain);
