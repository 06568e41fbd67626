#include "study/estimate.h"

/* The noise of a pair cancels in the mean, so that takes no degree of freedom. */
static sl_status find_spread(const sl_acquisition *a, const float *samples, int count, bool paired,
                             float *spread) {
    SL_SCOPED_POOL(host, a->pool->error);
    const size_t size = sl_size(a->problem.image), channels = a->problem.image.channels;
    const float *mean = sl_acquisition_mean(a, &host, samples, count);
    const float *x = sl_to_host(&host, a->problem.backend, samples, count * size, sizeof *x);
    SL_TRY(host.error->status);
    for (size_t first = 0; first < size; first += channels) {
        double energy = 0;
        for (int k = 0; k < count; k++)
            for (size_t i = first; i < first + channels; i++)
                energy += pow((double)x[k * size + i] - mean[i], 2);
        *spread++ =
            count > 1 ? (float)(a->scanner->units.scale * sqrt(energy / (count - !paired))) : NAN;
    }
    return SL_OK;
}

static sl_status add_trust(sl_pool *pool, const sl_acquisition *a, const sl_scan *scan,
                           const float *mean, const float *spread, sl_estimate *e) {
    SL_SCOPED_POOL(host, pool->error);
    float *filled = SL_NEW(&host, float, sl_pixels(a->problem.image));
    float *interval =
        a->protocol.has_intervals ? SL_NEW(&host, float, sl_pixels(a->problem.image)) : NULL;
    SL_TRY(pool->error->status);
    SL_TRY(sl_find_filled(a, mean, filled));
    SL_TRY(interval ? sl_find_interval(a, spread, e->fit, interval) : SL_OK);
    e->filled = sl_scan_crop(pool, scan, filled);
    e->interval = sl_scan_crop(pool, scan, interval);
    e->determined = SL_NEW(pool, float, sl_pixels(e->shape));
    SL_TRY(pool->error->status);
    for (size_t i = 0; i < sl_pixels(e->shape); i++)
        e->determined[i] = e->image[i] - e->filled[i];
    e->predicted_nrmse =
        interval ? sl_predicted_nrmse(e->interval, e->image, sl_pixels(e->shape)) : NAN;
    return SL_OK;
}

sl_status sl_estimate_of(sl_pool *pool, const sl_acquisition *a, const sl_scan *scan,
                         sl_estimate *e) {
    SL_SCOPED_POOL(host, pool->error);
    const sl_protocol *p = &a->protocol;
    const sl_scanner *scanner = a->scanner;
    const size_t pixels = sl_pixels(a->problem.image);
    const bool cloud = p->samples == 1 && a->round > 0 && p->cloud > 1;
    const float *mean = sl_acquisition_mean(a, &host, a->samples, p->samples);
    float *image = SL_NEW(&host, float, pixels), *spread = SL_NEW(&host, float, pixels);
    SL_TRY(pool->error->status);
    SL_TRY(scanner->show(scanner, &a->lines, image, mean, a->loosened));
    SL_TRY(find_spread(a, cloud ? a->cloud : a->samples, cloud ? p->cloud : p->samples,
                       !cloud && p->final_sampler.paired, spread));
    *e = (sl_estimate){
        {1, scan->encoding.height, scan->encoding.width, 1},
        sl_scan_crop(pool, scan, image),
        sl_scan_crop(pool, scan, spread),
        cloud            ? "last cloud"
        : p->samples > 1 ? "final samples"
                         : NULL,
        sl_scan_crop(pool, scan,
                     scanner->plain ? scanner->plain(scanner, &host, &a->lines) : NULL)};
    SL_TRY(pool->error->status);
    SL_TRY(sl_find_fit(a, mean, &e->fit));
    return add_trust(pool, a, scan, mean, spread, e);
}
