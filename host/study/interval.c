/* The samples spread less than the error does, and more so at high R. So, with G a Gaussian blur,
 *
 *     half-width^2 = R (w0 G_1.5 * spread^2 + w1 G_5 * spread^2) + w2 residual^2
 */
#include "study/interval.h"

enum { BLURS = 2, MOST_RADIUS = 20, FITTED_STEPS = 25 };
static const double BLUR[BLURS] = {1.5, 5};

/* Fitted by bench/results/trust.py. */
static const double WEIGHTS[] = {1.2204, 1.532, 1.2337}, ERROR_PER_HALF_WIDTH = 0.571;

static void blur_along(float *to, const float *from, sl_shape s, double deviation, bool down) {
    const int length = down ? s.height : s.width, step = down ? s.width : 1,
              radius = (int)(4 * deviation);
    double taps[MOST_RADIUS + 1] = {0}, total = 0;
    for (int t = -radius; t <= radius; t++)
        total += taps[t < 0 ? -t : t] = exp(-pow(t / deviation, 2) / 2);
#pragma omp parallel for
    for (int i = 0; i < s.height * s.width; i++) {
        const int at = i / step % length;
        double sum = 0;
        for (int t = -radius; t <= radius; t++)
            sum += taps[t < 0 ? -t : t] *
                   from[i + (SL_MIN(SL_MAX(at + t, 0), length - 1) - at) * step];
        to[i] = (float)(sum / total);
    }
}

static double acceleration(const sl_acquisition *a) {
    const sl_shape s = a->problem.image;
    double lines = a->scanner->pattern ? 0 : a->lines.count;
    for (size_t i = 0; a->scanner->pattern && i < sl_pixels(s); i++)
        lines += a->scanner->pattern[i] / (double)s.height;
    return (a->lines.end - a->lines.first) / lines;
}

sl_status sl_find_interval(const sl_acquisition *a, const float *spread, sl_fit fit,
                           float *half_width) {
    SL_SCOPED_POOL(pool, a->pool->error);
    const sl_shape s = a->problem.image;
    const double scale = a->scanner->units.scale, accel = acceleration(a);
    float *work = SL_NEW(&pool, float, sl_pixels(s)), *blurred[BLURS];
    for (int b = 0; b < BLURS; b++) {
        blurred[b] = SL_NEW(&pool, float, sl_pixels(s));
        SL_TRY(pool.error->status);
        for (size_t i = 0; i < sl_pixels(s); i++)
            blurred[b][i] = (float)pow(spread[i] / scale, 2);
        blur_along(work, blurred[b], s, BLUR[b], false);
        blur_along(blurred[b], work, s, BLUR[b], true);
    }
    for (size_t i = 0; i < sl_pixels(s); i++)
        half_width[i] =
            (float)(scale * sqrt(accel * (WEIGHTS[0] * blurred[0][i] + WEIGHTS[1] * blurred[1][i]) +
                                 WEIGHTS[2] * pow(fit.missed, 2)));
    return SL_OK;
}

bool sl_interval_is_calibrated(const sl_acquisition *a, sl_fit fit) {
    return a->problem.prior->is_shipped && a->protocol.final_sampler.steps == FITTED_STEPS &&
           !a->scanner->has_poor_maps && !a->loosened && !fit.misses_data && !fit.unlike_prior;
}

double sl_predicted_nrmse(const float *half_width, const float *image, size_t pixels) {
    double error = 0, energy = 0;
    for (size_t i = 0; i < pixels; i++) {
        error += pow(half_width[i], 2);
        energy += pow(image[i], 2);
    }
    return ERROR_PER_HALF_WIDTH * sqrt(error / energy);
}
