#include "assess/estimate.h"

/* The noise of a pair cancels in the mean, so that takes no degree of freedom. */
static void find_spread(const sl_posterior *posterior, const float *x, int count, bool paired,
                        float *spread) {
    const size_t size = sl_size(posterior->problem.image),
                 channels = posterior->problem.image.channels;
    for (size_t first = 0; first < size; first += channels) {
        double energy = 0;
        for (size_t i = first; i < first + channels; i++) {
            double sum = 0;
            for (int k = 0; k < count; k++)
                sum += x[k * size + i];
            for (int k = 0; k < count; k++)
                energy += pow(x[k * size + i] - sum / count, 2);
        }
        *spread++ =
            count > 1
                ? (float)(posterior->calibration->units.scale * sqrt(energy / (count - !paired)))
                : NAN;
    }
}

/* Values of the solver's image in the field of view. Where two pixels land on one, their parts of
 * the `mean` add as they do in its root sum of squares. Without it, they are deviations. */
static float *folded(sl_pool *pool, const sl_posterior *posterior, float *values,
                     const float *mean) {
    const float *visibility = posterior->calibration->visibility;
    const sl_shape wide = posterior->problem.image, s = posterior->protocol->geometry.image;
    if (!visibility)
        return values;
    float *sums = SL_NEW(pool, float, sl_pixels(s)), *energy = SL_NEW(pool, float, sl_pixels(s));
    for (size_t i = 0; energy && i < sl_pixels(wide); i++) {
        const size_t to =
            i / wide.width * s.width + sl_folded_column((int)(i % wide.width), wide.width, s.width);
        const float size =
            visibility[i] * (mean ? hypotf(mean[2 * i], mean[2 * i + 1]) : values[i]);
        sums[to] += size * visibility[i] * values[i];
        energy[to] += size * size;
    }
    for (size_t i = 0; energy && i < sl_pixels(s); i++)
        sums[i] = energy[i] == 0 ? 0 : sums[i] / sqrtf(energy[i]);
    return sums;
}

static sl_status add_interval(sl_pool *pool, const sl_posterior *posterior, sl_error_signs signs,
                              sl_estimate *e) {
    SL_SCOPED_POOL(host, pool->error);
    const sl_geometry *g = &posterior->protocol->geometry;
    float *interval = SL_NEW(&host, float, sl_pixels(g->image)),
          *error = SL_NEW(&host, float, sl_pixels(g->image));
    SL_TRY(pool->error->status);
    SL_TRY(sl_find_interval(posterior, signs, interval, error));
    e->interval = sl_crop(pool, g, interval);
    error = sl_crop(&host, g, error);
    SL_TRY(pool->error->status);
    e->predicted_nrmse = sl_predicted_nrmse(error, e->image, sl_pixels(e->shape));
    e->calibration_slices = sl_calibration_slices(posterior, e->fit);
    return SL_OK;
}

static sl_status add_filled(sl_pool *pool, const sl_posterior *posterior, sl_evidence evidence,
                            sl_estimate *e) {
    SL_SCOPED_POOL(host, pool->error);
    float *filled = SL_NEW(&host, float, sl_pixels(posterior->problem.image));
    SL_TRY(pool->error->status);
    sl_find_filled(posterior, evidence, filled);
    e->filled =
        sl_crop(pool, &posterior->protocol->geometry, folded(&host, posterior, filled, evidence.x));
    e->determined = SL_NEW(pool, float, sl_pixels(e->shape));
    SL_TRY(pool->error->status);
    for (size_t i = 0; i < sl_pixels(e->shape); i++)
        e->determined[i] = e->image[i] - e->filled[i];
    return SL_OK;
}

static sl_status add_samples(sl_pool *pool, const sl_posterior *posterior, sl_estimate *e) {
    SL_SCOPED_POOL(host, pool->error);
    const sl_protocol *p = posterior->protocol;
    const sl_geometry *g = &p->geometry;
    const sl_calibration *c = posterior->calibration;
    const bool cloud =
        p->samples == 1 && posterior->cloud && p->cloud > 1 && p->solver->is_diffusion;
    sl_backend *backend = posterior->problem.backend;
    const size_t size = sl_size(posterior->problem.image);
    const int count = cloud ? p->cloud : p->samples;
    const float *mean = sl_sample_mean(&host, backend, posterior->samples, p->samples, size);
    const float *samples = sl_fetch(&host, backend, cloud ? posterior->cloud : posterior->samples,
                                    count * size, sizeof *samples);
    float *spread = SL_NEW(&host, float, sl_pixels(posterior->problem.image));
    sl_evidence evidence;
    SL_TRY(sl_fetch_evidence(&host, posterior, mean, &evidence));
    const float *image = c->show(c, &host, posterior->measurements, mean, posterior->loosened);
    SL_DO(backend, wait);
    SL_TRY(pool->error->status);
    find_spread(posterior, samples, count, !cloud && p->final_sampler.paired, spread);
    spread = folded(&host, posterior, spread, NULL);
    e->image = sl_crop(pool, g, image);
    e->spread = sl_crop(pool, g, spread);
    e->spread_from = cloud ? "last cloud" : p->samples > 1 ? "final samples" : NULL;
    SL_TRY(pool->error->status);
    SL_TRY(sl_find_fit(posterior, evidence, &e->fit));
    const sl_error_signs signs = {image, spread, e->noise_floor, e->fit.missed};
    SL_TRY(p->has_intervals ? add_interval(pool, posterior, signs, e) : SL_OK);
    return add_filled(pool, posterior, evidence, e);
}

float *sl_with_noise_floor(sl_pool *pool, const sl_estimate *e, const float *picture) {
    float *expected = SL_NEW(pool, float, sl_pixels(e->shape));
    for (size_t i = 0; expected && i < sl_pixels(e->shape); i++)
        expected[i] = (float)sqrt(pow(picture[i], 2) + e->noise_floor);
    return expected;
}

sl_status sl_estimate_of(sl_pool *pool, const sl_posterior *posterior, sl_estimate *e) {
    const sl_protocol *p = posterior->protocol;
    const sl_calibration *c = posterior->calibration;
    SL_SCOPED_POOL(host, pool->error);
    const float *zero_filled =
        c->zero_filled ? c->zero_filled(c, &host, posterior->measurements) : NULL;
    *e = (sl_estimate){p->geometry.picture, .predicted_nrmse = NAN, .fit = SL_UNKNOWN_FIT};
    if (p->has_noise_floor)
        c->noise_floor(c, posterior->measurements, &e->noise_floor);
    if (p->solver->picture)
        e->image = p->solver->picture(pool, p, c, posterior->measurements);
    else
        add_samples(pool, posterior, e);
    SL_DO(posterior->problem.backend, wait);
    e->zero_filled = sl_crop(pool, &p->geometry, zero_filled);
    if (pool->error->status != SL_OK || !p->has_noise_floor)
        return pool->error->status;
    e->expected = sl_with_noise_floor(pool, e, e->image);
    return pool->error->status;
}
