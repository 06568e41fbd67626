/* The forward-only sampler, of the family of DDS and DiffPIR. With d = D(x; sigma):
 *
 *     v solves (A'A + lambda I) v = A'y + lambda d, by conjugate gradients from d
 *     x <- v + sigma' (sqrt(1 - eta^2) (x - d) / sigma + eta z)
 */
#include "sampler/chain.h"

enum { ITERATIONS = 6 };
enum { ESTIMATE, RESIDUAL, DIRECTION, PRODUCT, ZERO_FILLED };

/* lambda = WEIGHT noise^2 / sigma^2, with a floor. A weight of 1 trusts the denoiser too much, and
 * one well below this leaves the data's noise in the background. */
static const double WEIGHT = 0.5, LEAST_WEIGHT = 0.002;

static sl_step_numbers numbers(const sl_chain *chain, int step) {
    const double sigma = chain->sigmas[step], next = chain->sigmas[step + 1];
    const double eta = chain->sampler->eta, kept = next * sqrt(1 - eta * eta) / sigma;
    const double lambda = fmax(WEIGHT * pow(chain->problem->noise / sigma, 2), LEAST_WEIGHT);
    return (sl_step_numbers){{(float)kept, (float)-kept}, {1, (float)lambda}, (float)(next * eta)};
}

static void start(const sl_chain *chain) {
    const sl_operator *op = chain->problem->op;
    float *zero_filled = chain->images[ZERO_FILLED];
    const size_t bytes = sizeof(float) * chain->size;
    sl_chain_add_noise(chain, chain->sigmas[0], 0);
    op->adjoint(op, zero_filled, chain->problem->y, 1);
    SL_DO(chain->backend, copy_rows, zero_filled + chain->size, bytes, zero_filled, 0,
          chain->batch - 1, bytes);
    SL_DO(chain->backend, combine, chain->x, chain->count, SL_SUM({1, chain->x}, {1, zero_filled}));
}

/* Replaces the estimate d by v. Every sample has its own step lengths. */
static void solve(const sl_chain *chain) {
    sl_backend *be = chain->backend;
    const sl_operator *op = chain->problem->op;
    const int n = chain->batch;
    const size_t size = chain->size;
    float *v = chain->images[ESTIMATE], *r = chain->images[RESIDUAL];
    float *p = chain->images[DIRECTION], *q = chain->images[PRODUCT];
    double *curvature = chain->dots[2];

    op->normal(op, q, v, n);
    SL_DO(be, combine, r, chain->count, SL_SUM({1, chain->images[ZERO_FILLED]}, {-1, q}));
    for (int i = 0; i < ITERATIONS; i++) {
        double *energy = chain->dots[i % 2], *previous = chain->dots[1 - i % 2];
        SL_DO(be, dot, energy, r, r, n, size);
        if (i == 0)
            SL_DO(be, combine, p, chain->count, SL_SUM({1, r}));
        else
            SL_DO(be, add_ratio, p, r, (sl_term){1, p}, energy, previous, n, size);
        op->normal(op, q, p, n);
        SL_DO(be, combine, q, chain->count, SL_SUM_BY(chain->now->ridge, {1, q}, {1, p}));
        SL_DO(be, dot, curvature, p, q, n, size);
        SL_DO(be, add_ratio, v, v, (sl_term){1, p}, energy, curvature, n, size);
        if (i + 1 < ITERATIONS)
            SL_DO(be, add_ratio, r, r, (sl_term){-1, q}, energy, curvature, n, size);
    }
}

static void update(const sl_chain *chain) {
    sl_backend *be = chain->backend;
    sl_chain_blend(chain);
    SL_DO(be, begin_range, "data");
    solve(chain);
    SL_DO(be, end_range);
    SL_DO(be, combine, chain->x, chain->count, SL_SUM({1, chain->x}, {1, chain->images[ESTIMATE]}));
}

const sl_method SL_FORWARD = {numbers, start, update};
