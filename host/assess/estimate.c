#include "assess/estimate.h"

#include <string.h>

typedef struct sl_estimate_rest {
    sl_pool *pool; /* owns the arrays */
    sl_geometry geometry;
    sl_shape wide; /* the solver's image */
    double scale;
    bool shows_magnitude, paired;
    int count;
    const float *samples, *mean, *unseen; /* of that shape */
    const float *image;                   /* the picture of the whole field of view */
    const float *visibility;              /* or NULL */
    sl_error_model model;
} rest;

/* The noise of a pair cancels in the mean, so that takes no degree of freedom. */
static void find_spread(const rest *r, float *spread) {
    const size_t size = sl_size(r->wide), channels = r->wide.channels;
    const int count = r->count;
    for (size_t first = 0; first < size; first += channels) {
        double energy = 0;
        for (size_t i = first; i < first + channels; i++) {
            double sum = 0;
            for (int k = 0; k < count; k++)
                sum += r->samples[k * size + i];
            for (int k = 0; k < count; k++)
                energy += pow(r->samples[k * size + i] - sum / count, 2);
        }
        *spread++ = count > 1 ? (float)(r->scale * sqrt(energy / (count - !r->paired))) : NAN;
    }
}

/* The unseen part along the mean's own phase, in the input's units. */
static void find_filled(const rest *r, float *filled) {
    for (size_t i = 0; i < sl_size(r->wide); i += r->wide.channels) {
        const float *x = r->mean + i, *unseen = r->unseen + i;
        const bool phased = r->shows_magnitude && (x[0] != 0 || x[1] != 0);
        const double along = phased ? (x[0] * unseen[0] + x[1] * unseen[1]) /
                                          sqrt((double)x[0] * x[0] + (double)x[1] * x[1])
                                    : unseen[0];
        *filled++ = (float)(r->scale * along);
    }
}

/* Values of the solver's image in the field of view. Where two pixels land on one, their parts of
 * the `mean` add as they do in its root sum of squares. Without it, they are deviations. */
static const float *folded(sl_pool *pool, const rest *r, const float *values, const float *mean) {
    const float *visibility = r->visibility;
    const sl_shape wide = r->wide, s = r->geometry.image;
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

static sl_status add_interval(sl_pool *pool, const float *spread, sl_estimate *e) {
    const rest *r = e->rest;
    float *interval = SL_NEW(pool, float, sl_pixels(r->geometry.image)),
          *error = SL_NEW(pool, float, sl_pixels(r->geometry.image));
    SL_TRY(pool->error->status);
    SL_TRY(sl_find_interval(pool->error, r->model, r->image, spread, interval, error));
    sl_crop_into(e->interval, &r->geometry, interval);
    sl_crop_into(interval, &r->geometry, error);
    e->predicted_nrmse = sl_predicted_nrmse(interval, e->image, sl_pixels(e->shape));
    return SL_OK;
}

sl_status sl_estimate_finish(sl_error *error, sl_estimate *e) {
    SL_SCOPED_POOL(host, error);
    const rest *r = e->rest;
    if (!r)
        return error->status;
    float *wide_spread = SL_NEW(&host, float, sl_pixels(r->wide)),
          *wide_filled = SL_NEW(&host, float, sl_pixels(r->wide));
    SL_TRY(error->status);
    find_spread(r, wide_spread);
    find_filled(r, wide_filled);
    const float *spread = folded(&host, r, wide_spread, NULL),
                *filled = folded(&host, r, wide_filled, r->mean);
    SL_TRY(error->status);
    sl_crop_into(e->spread, &r->geometry, spread);
    sl_crop_into(e->filled, &r->geometry, filled);
    for (size_t i = 0; i < sl_pixels(e->shape); i++)
        e->determined[i] = e->image[i] - e->filled[i];
    SL_TRY(e->interval ? add_interval(&host, spread, e) : SL_OK);
    sl_pool_release(r->pool);
    e->rest = NULL;
    return SL_OK;
}

/* NULL for NULL, or on failure. */
static const float *copy_of(sl_pool *pool, const float *values, size_t count) {
    float *copy = values ? SL_NEW(pool, float, count) : NULL;
    return copy ? memcpy(copy, values, sizeof *copy * count) : NULL;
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
    sl_evidence evidence;
    SL_TRY(sl_fetch_evidence(&host, posterior, mean, &evidence));
    const float *image = c->show(c, &host, posterior->measurements, mean, posterior->loosened);
    SL_TRY(sl_acquirer_settle(posterior->acquirer));
    SL_TRY(sl_find_fit(posterior, evidence, &e->fit));
    e->image = sl_crop(pool, g, image);
    e->spread = SL_NEW(pool, float, sl_pixels(e->shape));
    e->spread_from = cloud ? "last cloud" : p->samples > 1 ? "final samples" : NULL;
    e->filled = SL_NEW(pool, float, sl_pixels(e->shape));
    e->determined = SL_NEW(pool, float, sl_pixels(e->shape));
    if (p->has_intervals) {
        e->interval = SL_NEW(pool, float, sl_pixels(e->shape));
        e->calibration_slices = sl_calibration_slices(posterior, e->fit);
    }
    sl_pool *kept = sl_inner_pool(pool);
    e->rest = SL_NEW(pool, rest, 1);
    SL_TRY(pool->error->status);
    *e->rest = (rest){kept,
                      *g,
                      posterior->problem.image,
                      c->units.scale,
                      c->shows_magnitude,
                      !cloud && p->final_sampler.paired,
                      count,
                      copy_of(kept, samples, count * size),
                      copy_of(kept, evidence.x, size),
                      copy_of(kept, evidence.unseen, size),
                      copy_of(kept, image, sl_pixels(g->image)),
                      copy_of(kept, c->visibility, sl_pixels(posterior->problem.image)),
                      sl_error_model_of(posterior, e->noise_floor, e->fit)};
    return pool->error->status;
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
    sl_acquirer_begin_range(posterior->acquirer, "assessment");
    const float *zero_filled =
        c->zero_filled ? c->zero_filled(c, &host, posterior->measurements) : NULL;
    *e = (sl_estimate){p->geometry.picture, .predicted_nrmse = NAN, .fit = SL_UNKNOWN_FIT};
    if (p->has_noise_floor)
        c->noise_floor(c, posterior->measurements, &e->noise_floor);
    if (p->solver->picture)
        e->image = p->solver->picture(pool, p, c, posterior->measurements);
    else
        add_samples(pool, posterior, e);
    sl_acquirer_settle(posterior->acquirer);
    SL_DO(posterior->problem.backend, end_range);
    e->zero_filled = sl_crop(pool, &p->geometry, zero_filled);
    if (pool->error->status != SL_OK || !p->has_noise_floor)
        return pool->error->status;
    e->expected = sl_with_noise_floor(pool, e, e->image);
    return pool->error->status;
}
