/* The samples spread less than the error does, and more so at high R. So, with G a Gaussian blur,
 *
 *     half-width^2 = R (w0 G_1.5 * spread^2 + w1 G_5 * spread^2) + w2 residual^2
 */
#include "assess/interval.h"

#include "core/simd.h"

#include <stdlib.h>
#include <string.h>

enum { BLURS = 2 };

/* to += weight * from. */
SL_VECTORISED static void add_row(float *restrict to, float weight, const float *from, int count) {
    for (int x = 0; x < count; x++)
        to[x] += weight * from[x];
}

/* In place. The edges' values go on beyond them. */
static void blur(sl_pool *pool, float *image, sl_shape s, double deviation) {
    const int radius = (int)(4 * deviation), width = s.width;
    float *taps = SL_NEW(pool, float, radius + 1), *across = SL_NEW(pool, float, sl_pixels(s)),
          *padded = SL_NEW(pool, float, width + 2 * radius);
    double total = 0;
    if (!padded)
        return;
    for (int t = -radius; t <= radius; t++)
        total += exp(-pow(t / deviation, 2) / 2);
    for (int t = 0; t <= radius; t++)
        taps[t] = (float)(exp(-pow(t / deviation, 2) / 2) / total);
    for (size_t row = 0; row < sl_pixels(s); row += width) {
        for (int x = -radius; x < width + radius; x++)
            padded[radius + x] = image[row + SL_MIN(SL_MAX(x, 0), width - 1)];
        for (int t = -radius; t <= radius; t++)
            add_row(across + row, taps[abs(t)], padded + radius + t, width);
    }
    memset(image, 0, sizeof *image * sl_pixels(s));
    for (int y = 0; y < s.height; y++)
        for (int t = -radius; t <= radius; t++)
            add_row(image + (size_t)y * width, taps[abs(t)],
                    across + (size_t)SL_MIN(SL_MAX(y + t, 0), s.height - 1) * width, width);
}

sl_status sl_find_interval(const sl_posterior *posterior, const float *spread, sl_fit fit,
                           float *half_width) {
    SL_SCOPED_POOL(pool, posterior->problem.backend->error);
    const sl_geometry *g = &posterior->protocol->geometry;
    const sl_shape s = g->image;
    const double scale = posterior->calibration->units.scale,
                 accel = (g->end - g->first) / sl_lines_fitted(posterior->measurements, g);
    const double blurs[BLURS] = {SL_TUNED.interval_near_blur, SL_TUNED.interval_far_blur};
    float *blurred[BLURS];
    for (int b = 0; b < BLURS; b++) {
        blurred[b] = SL_NEW(&pool, float, sl_pixels(s));
        SL_TRY(pool.error->status);
        for (size_t i = 0; i < sl_pixels(s); i++)
            blurred[b][i] = (float)pow(spread[i] / scale, 2);
        blur(&pool, blurred[b], s, blurs[b]);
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
