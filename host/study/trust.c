#include "study/trust.h"

#include "sampler/solve.h"

enum { SPLIT_ITERATIONS = 30, BLUR_RADIUS = 5 };

/* In the prior's units. Detail counts as determined where, at this size, it would stand above the
 * noise; no scan is taken to be cleaner than the floor. */
static const double DETAIL = 0.1, LEAST_NOISE = 0.003;

static const double PROBE_SIGMA = 0.1, OBJECT_LEVEL = 0.1;
static const double MOST_RESIDUAL = 3, MOST_PRIOR_MISFIT = 0.31;

/* Fitted by bench/results/trust.py: the weights of the spread, the filled part and the residual in
 * a squared half-width, and the error that a half-width implies. */
static const double WEIGHTS[] = {22.3, 0.0089, 1.23}, ERROR_PER_HALF_WIDTH = 0.531;
static const double BLUR = 1.5;

sl_status sl_find_filled(const sl_acquisition *a, const float *x, float *filled) {
    SL_SCOPED_POOL(pool, a->pool->error);
    const sl_operator *op = a->problem.op;
    sl_backend *be = op->backend;
    const size_t size = sl_size(op->image), channels = op->image.channels;
    const float ridge[] = {1, (float)pow(fmax(a->problem.noise, LEAST_NOISE) / DETAIL, 2)};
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

static sl_status find_residual(const sl_acquisition *a, const float *x, double *residual) {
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
    *residual = sqrt(energy / fmax(measured, 1)) / fmax(a->problem.noise, LEAST_NOISE);
    return pool.error->status;
}

sl_status sl_find_fit(const sl_acquisition *a, const float *x, sl_fit *fit) {
    SL_SCOPED_POOL(pool, a->pool->error);
    sl_backend *be = a->problem.backend;
    const size_t size = sl_size(a->problem.image), channels = a->problem.image.channels;
    const float *image = sl_to_device(&pool, be, x, size, sizeof *x);
    float *denoised = SL_DEVICE_NEW(&pool, be, float, size);
    SL_TRY(pool.error->status);
    SL_TRY(find_residual(a, image, &fit->residual));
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
    return pool.error->status;
}

void sl_warn_of_fit(const sl_acquisition *a, sl_fit fit) {
    /* DPS never fits the data closely, and CT and rows have no noise to compare with. */
    const bool fitted = a->protocol.final_sampler.kind == SL_SAMPLER_FORWARD;
    if (fitted && a->protocol.operator_kind == SL_MRI && fit.residual > MOST_RESIDUAL)
        sl_warn(
            a->monitor,
            "the image misses the data by %.1f times the noise: suspect the coil maps or motion",
            fit.residual);
    if (fitted && fit.prior_misfit > MOST_PRIOR_MISFIT)
        sl_warn(a->monitor, "the data are unlike the prior's images, so what it fills in and its "
                            "intervals are unreliable");
}

static void blur_along(float *to, const float *from, sl_shape s, bool down) {
    const int length = down ? s.height : s.width, step = down ? s.width : 1;
    double taps[BLUR_RADIUS + 1], total = 0;
    for (int t = -BLUR_RADIUS; t <= BLUR_RADIUS; t++)
        total += taps[t < 0 ? -t : t] = exp(-pow(t / BLUR, 2) / 2);
    for (int i = 0; i < s.height * s.width; i++) {
        const int at = i / step % length;
        double sum = 0;
        for (int t = -BLUR_RADIUS; t <= BLUR_RADIUS; t++)
            sum += taps[t < 0 ? -t : t] *
                   from[i + (SL_MIN(SL_MAX(at + t, 0), length - 1) - at) * step];
        to[i] = (float)(sum / total);
    }
}

sl_status sl_find_interval(const sl_acquisition *a, const float *spread, const float *filled,
                           sl_fit fit, float *half_width) {
    SL_SCOPED_POOL(pool, a->pool->error);
    const sl_shape s = a->problem.image;
    const double scale = a->scanner->units.scale;
    const double missed = fit.residual * fmax(a->problem.noise, LEAST_NOISE);
    float *work = SL_NEW(&pool, float, sl_pixels(s));
    SL_TRY(pool.error->status);
    for (size_t i = 0; i < sl_pixels(s); i++)
        half_width[i] = (float)(WEIGHTS[0] * pow(spread[i] / scale, 2) +
                                WEIGHTS[1] * pow(filled[i] / scale, 2));
    blur_along(work, half_width, s, false);
    blur_along(half_width, work, s, true);
    for (size_t i = 0; i < sl_pixels(s); i++)
        half_width[i] = (float)(scale * sqrt(half_width[i] + WEIGHTS[2] * missed * missed));
    return SL_OK;
}

double sl_predicted_nrmse(const float *half_width, const float *image, size_t pixels) {
    double error = 0, energy = 0;
    for (size_t i = 0; i < pixels; i++) {
        error += pow(half_width[i], 2);
        energy += pow(image[i], 2);
    }
    return ERROR_PER_HALF_WIDTH * sqrt(error / energy);
}
