/* The samples spread less than the error does, and more so at high R. So, with G a Gaussian blur,
 *
 *     half-width^2 = R (w0 G_1.5 * spread^2 + w1 G_5 * spread^2) + w2 residual^2
 */
#include "assess/interval.h"

enum { BLURS = 2 };

static void blur_along(sl_pool *pool, float *to, const float *from, sl_shape s, double deviation,
                       bool down) {
    const int length = down ? s.height : s.width, step = down ? s.width : 1,
              radius = (int)(4 * deviation);
    double *taps = SL_NEW(pool, double, radius + 1), total = 0;
    if (!taps)
        return;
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

sl_status sl_find_interval(const sl_posterior *posterior, const float *spread, sl_fit fit,
                           float *half_width) {
    SL_SCOPED_POOL(pool, posterior->problem.backend->error);
    const sl_geometry *g = &posterior->protocol->geometry;
    const sl_shape s = g->image;
    const double scale = posterior->calibration->units.scale,
                 accel = (g->end - g->first) / sl_lines_fitted(posterior->measurements, g);
    const double blurs[BLURS] = {SL_TUNED.interval_near_blur, SL_TUNED.interval_far_blur};
    float *work = SL_NEW(&pool, float, sl_pixels(s)), *blurred[BLURS];
    for (int b = 0; b < BLURS; b++) {
        blurred[b] = SL_NEW(&pool, float, sl_pixels(s));
        SL_TRY(pool.error->status);
        for (size_t i = 0; i < sl_pixels(s); i++)
            blurred[b][i] = (float)pow(spread[i] / scale, 2);
        blur_along(&pool, work, blurred[b], s, blurs[b], false);
        blur_along(&pool, blurred[b], work, s, blurs[b], true);
    }
    for (size_t i = 0; i < sl_pixels(s); i++)
        half_width[i] =
            (float)(scale * sqrt(accel * (SL_TUNED.interval_near_weight * blurred[0][i] +
                                          SL_TUNED.interval_far_weight * blurred[1][i]) +
                                 SL_TUNED.interval_residual_weight * pow(fit.missed, 2)));
    return pool.error->status;
}

bool sl_interval_is_calibrated(const sl_posterior *posterior, sl_fit fit) {
    return posterior->problem.prior->is_shipped &&
           posterior->protocol->final_sampler.steps == SL_TUNED.interval_steps &&
           !posterior->calibration->is_poor && !posterior->is_flawed && !posterior->loosened &&
           !fit.misses_data && !fit.unlike_prior;
}

double sl_predicted_nrmse(const float *half_width, const float *image, size_t pixels) {
    double error = 0, energy = 0;
    for (size_t i = 0; i < pixels; i++) {
        error += pow(half_width[i], 2);
        energy += pow(image[i], 2);
    }
    return SL_TUNED.error_per_half_width * sqrt(error / energy);
}
