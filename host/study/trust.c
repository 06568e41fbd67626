#include "study/trust.h"

#include "sampler/solve.h"

enum { SPLIT_ITERATIONS = 30 };

/* In the prior's units. Detail counts as determined where, at this size, it would stand above the
 * noise. */
static const double DETAIL = 0.1;

/* At this level brains have a prior misfit of 0.03 to 0.09 under the MRI prior, and digits 0.15 to
 * 0.3. */
static const double PROBE_SIGMA = 0.4, OBJECT_LEVEL = 0.1;
/* Sound images have an excess of up to 1, and those worse than zero filling have 1.5 to 20. */
static const double LIKELY_EXCESS = 1.4, SURE_EXCESS = 2.5;
static const double MOST_RESIDUAL = 3, MOST_PRIOR_MISFIT = 0.12;

sl_status sl_find_filled(const sl_acquisition *a, const float *x, float *filled) {
    SL_SCOPED_POOL(pool, a->pool->error);
    const sl_operator *op = a->problem.op;
    sl_backend *be = op->backend;
    const size_t size = sl_size(op->image), channels = op->image.channels;
    const float ridge[] = {1, (float)pow(fmax(a->problem.noise, SL_LEAST_NOISE) / DETAIL, 2)};
    const float *factors = sl_to_device(&pool, be, ridge, 2, sizeof *ridge);
    float *rest = sl_to_device(&pool, be, x, size, sizeof *x), *work[4];
    double *dots[3];
    for (int i = 0; i < 4; i++)
        work[i] = SL_DEVICE_NEW(&pool, be, float, size);
    for (int i = 0; i < 3; i++)
        dots[i] = SL_DEVICE_NEW(&pool, be, double, SL_DOT_PARTS);
    SL_TRY(pool.error->status);
    /* With no data to fit, the solve takes from x all that A sees. */
    SL_DO(be, combine, work[0], size, (sl_sum){0});
    sl_solve_ridge(op, rest, work[0], factors, SPLIT_ITERATIONS, 1,
                   (sl_solve_scratch){work[1], work[2], work[3], dots});
    const float *unseen = sl_to_host(&pool, be, rest, size, sizeof *x);
    for (size_t i = 0; unseen && i < size; i += channels) {
        const bool phased = a->protocol.operator_kind == SL_MRI && (x[i] != 0 || x[i + 1] != 0);
        const double along =
            phased ? (x[i] * unseen[i] + x[i + 1] * unseen[i + 1]) / hypotf(x[i], x[i + 1])
                   : unseen[i];
        *filled++ = (float)(a->scanner->units.scale * along);
    }
    return pool.error->status;
}

static sl_status find_residual(const sl_acquisition *a, const float *x, sl_fit *fit) {
    SL_SCOPED_POOL(pool, a->pool->error);
    const sl_operator *op = a->problem.op;
    const size_t count = op->candidates * op->block;
    float *misfit = SL_DEVICE_NEW(&pool, op->backend, float, count);
    SL_TRY(pool.error->status);
    op->forward(op, misfit, x, 1);
    SL_DO(op->backend, combine, misfit, count, SL_SUM({1, a->y}, {-1, misfit}));
    const float *r = sl_to_host(&pool, op->backend, misfit, count, sizeof *r);
    double energy = 0, measured = 0;
    for (size_t i = 0; r && i < count; i++) {
        energy += (double)r[i] * r[i];
        measured += r[i] != 0;
    }
    fit->missed = sqrt(energy / fmax(measured, 1));
    fit->residual = fit->missed / fmax(a->scanner->noise, SL_LEAST_NOISE);
    return pool.error->status;
}

/* K-space fades outwards, so a line that was not taken should hold less than the last one that was,
 * on the way out from the centre. Errors that the solver amplified gather in those lines. */
static sl_status find_excess(const sl_acquisition *a, const float *x, double *excess) {
    SL_SCOPED_POOL(pool, a->pool->error);
    const sl_shape s = a->problem.image;
    const sl_coils k = sl_coils_centre(&pool, (sl_coils){(float complex *)x, 1, s.height, s.width},
                                       s.height, s.width);
    SL_TRY(pool.error->status);
    SL_TRY(sl_fourier(pool.error, k, false));
    *excess = 0;
    for (int step = -1; step <= 1; step += 2) {
        double taken = INFINITY, found = 0, expected = 0;
        for (int j = s.width / 2; j >= a->lines.first && j < a->lines.end; j += step) {
            double energy = 0;
            for (int y = 0; y < s.height; y++)
                energy += pow(cabsf(k.values[(size_t)y * s.width + j]), 2);
            taken = a->lines.closed[j] ? energy : taken;
            found += a->lines.closed[j] ? 0 : energy;
            expected += a->lines.closed[j] ? 0 : taken;
        }
        *excess = fmax(*excess, found / expected);
    }
    return SL_OK;
}

sl_status sl_find_fit(const sl_acquisition *a, const float *x, sl_fit *fit) {
    SL_SCOPED_POOL(pool, a->pool->error);
    sl_backend *be = a->problem.backend;
    const size_t size = sl_size(a->problem.image), channels = a->problem.image.channels;
    const float *image = sl_to_device(&pool, be, x, size, sizeof *x);
    float *denoised = SL_DEVICE_NEW(&pool, be, float, size);
    SL_TRY(pool.error->status);
    SL_TRY(find_residual(a, image, fit));
    if (a->protocol.operator_kind == SL_MRI && !a->scanner->pattern)
        SL_TRY(find_excess(a, x, &fit->excess));
    SL_TRY(sl_renoise(&a->problem, PROBE_SIGMA,
                      (sl_noise){a->protocol.seed, SL_STREAM_IMAGE, SL_MAX_SAMPLES}, denoised,
                      image));
    const float *d = sl_to_host(&pool, be, denoised, size, sizeof *d);
    double error = 0, count = 0;
    for (size_t i = 0; d && i < size; i++) {
        if (channels == 1 || hypotf(x[i], x[i ^ 1]) > OBJECT_LEVEL) {
            error += pow(d[i] - x[i], 2);
            count++;
        }
    }
    fit->prior_misfit = error / fmax(count, 1) / pow(PROBE_SIGMA, 2);
    /* DPS never fits the data closely, and CT and rows have no noise to compare with. */
    const bool fitted = a->protocol.final_sampler.kind == SL_SAMPLER_FORWARD;
    fit->misses_data =
        fitted && a->protocol.operator_kind == SL_MRI && fit->residual > MOST_RESIDUAL;
    fit->amplifies =
        fitted &&
        fit->excess > (a->scanner->has_poor_maps || a->loosened ? LIKELY_EXCESS : SURE_EXCESS);
    fit->unlike_prior = fitted && fit->prior_misfit > MOST_PRIOR_MISFIT;
    return pool.error->status;
}

void sl_warn_of_fit(const sl_acquisition *a, sl_fit fit) {
    if (a->loosened)
        sl_warn(a->monitor, "a close fit amplified errors of the coil maps, so the image fits the "
                            "data loosely: expect blur");
    if (fit.misses_data)
        sl_warn(
            a->monitor,
            "the image misses the data by %.1f times the noise: suspect the coil maps or motion",
            fit.residual);
    if (fit.unlike_prior)
        sl_warn(a->monitor, "the data are unlike the prior's images, so what it fills in and its "
                            "intervals are unreliable");
}
