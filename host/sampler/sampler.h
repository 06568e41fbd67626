/* Drawing images from a prior, alone or given measurements. */
#pragma once

#include "core/monitor.h"
#include "operator/operator.h"
#include "prior/network.h"

#define SL_SAMPLERS "dps|forward|ddpm"
typedef enum {
    SL_SAMPLER_DPS,     /* the paper's; without measurements, plain Euler steps */
    SL_SAMPLER_FORWARD, /* needs no gradient, but needs measurements */
    SL_SAMPLER_DDPM,    /* a diffusers prior's own, without measurements */
} sl_sampler_kind;

typedef struct {
    sl_sampler_kind kind;
    int steps;                      /* noise levels */
    double first_sigma, last_sigma; /* DDPM takes the prior's schedule instead */
    double guidance;                /* DPS: the weight of the residual's gradient */
    double eta;                     /* forward-only: the share of the noise that each step renews */
} sl_sampler;

/* y = A x + noise. */
typedef struct {
    sl_backend *backend;
    const sl_prior *prior;
    sl_shape image;        /* with a batch of 1 */
    const sl_operator *op; /* NULL to draw from the prior alone */
    const float *y;        /* on the device */
    double noise;          /* the deviation of a real component */
    sl_type precision;     /* of the network's activations */
    sl_shelf *shelf;       /* keeps networks between draws; may be NULL */
} sl_problem;

/* Network evaluations, counted per image. */
typedef struct {
    long forward, vjp;
} sl_evaluations;

typedef struct {
    sl_sampler sampler;
    int count;
    sl_noise noise; /* of the first sample */
    const char *stage;
    const sl_monitor *monitor; /* may be NULL */
    sl_evaluations *evaluations;
} sl_drawing;

/* How samples will be drawn: in the fewest equal batches that fit in the backend's limit, and in
 * its cache if it has one. */
typedef struct {
    int batch;
    size_t bytes; /* on the device, with what is there already */
} sl_batching;

/* Fails, with the amount, if even one sample does not fit. */
sl_status sl_plan_batches(const sl_problem *problem, const sl_sampler *sampler, int count,
                          sl_batching *batching);

/* Draws [count, H, W, C] into device memory. It fails if a sample has diverged. */
sl_status sl_draw(const sl_problem *problem, const sl_drawing *drawing, float *samples);

/* Level `step` of EDM's schedule, with rho = 7. */
double sl_sigma_at(const sl_sampler *sampler, int step);
