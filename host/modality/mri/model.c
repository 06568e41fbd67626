#include "modality/mri/model.h"

#include "modality/mri/operator.h"
#include "modality/mri/refit.h"

sl_coils sl_acquired_kspace(sl_pool *pool, sl_coils sizes, const sl_measurements *m,
                            double factor) {
    const sl_coils k = sl_coils_like(pool, sizes);
    for (size_t row = 0; k.values && row < (size_t)k.coils * k.height; row++)
        for (const int *j = m->lines.order; j < m->lines.order + m->lines.count; j++)
            if (sl_is_acquired(m, *j, (int)(row % k.height)))
                k.values[row * k.width + *j] =
                    (float complex)(factor * ((const float complex *)m->readouts[*j].values)[row]);
    return k;
}

/* In the prior's units and the virtual coils. */
static sl_coils mixed(const sl_mri_model *s, sl_pool *pool, const sl_measurements *m) {
    return sl_mix(pool, &s->mixing, sl_acquired_kspace(pool, s->sizes, m, 1 / s->base.units.scale),
                  false);
}

/* [height, width]. NULL on failure. */
static const bool *mask_of(const sl_mri_model *s, sl_pool *pool, const sl_measurements *m) {
    bool *mask = SL_NEW(pool, bool, sl_coil_size(s->sizes));
    for (size_t i = 0; mask && i < sl_coil_size(s->sizes); i++)
        mask[i] = sl_is_acquired(m, (int)(i % s->sizes.width), (int)(i / s->sizes.width));
    return mask;
}

static sl_status upload(const sl_calibration *c, const sl_measurements *m, float *y) {
    const sl_mri_model *s = (const sl_mri_model *)c;
    sl_operator *op = c->op;
    SL_SCOPED_POOL(host, op->backend->error);
    const sl_coils k = mixed(s, &host, m);
    const bool *mask = s->is_pattern ? mask_of(s, &host, m) : NULL;
    SL_TRY(host.error->status);
    if (s->is_pattern) {
        SL_TRY(sl_mri_select_samples(s->pool, op, mask));
    } else {
        op->select(op, m->lines.order, m->lines.count);
        SL_TRY(sl_fourier_to_hybrid(host.error, k));
    }
    SL_DO(op->backend, upload, y, k.values, sizeof(float) * op->candidates * op->block);
    return host.error->status;
}

static sl_status make_operator(const sl_mri_model *s, sl_pool *pool, sl_backend *backend,
                               sl_operator **op) {
    return sl_mri_create(pool, backend, s->maps, s->is_pattern ? SL_MRI_KSPACE : SL_MRI_HYBRID, op);
}

static sl_status copy_operator(const sl_calibration *c, sl_pool *pool, const sl_protocol *p,
                               sl_operator **op) {
    return make_operator((const sl_mri_model *)c, pool, c->op->backend, op);
}

static sl_status refit(const sl_calibration *c, sl_pool *pool, const sl_measurements *m,
                       const float *image, sl_calibration **refitted) {
    const sl_mri_model *s = (const sl_mri_model *)c;
    SL_SCOPED_POOL(host, pool->error);
    const sl_coils data = mixed(s, &host, m);
    bool *taken = SL_NEW(&host, bool, data.width);
    sl_mri_model *copy = SL_NEW(pool, sl_mri_model, 1);
    SL_TRY(pool->error->status);
    for (int i = 0; i < m->lines.count; i++)
        taken[m->lines.order[i]] = true;
    *copy = *s;
    copy->pool = pool;
    SL_TRY(sl_fourier_to_hybrid(pool->error, data));
    SL_TRY(sl_refit_maps(pool, data, taken, fmax(c->noise, SL_TUNED.least_noise),
                         (const float complex *)image, s->maps, &copy->maps));
    *refitted = &copy->base;
    return sl_mri_model_finish(copy, c->op->backend);
}

/* The root sum of squares over the scan's own coils. Where the picture is to match a full scan's,
 * the acquired samples replace the model's, which restores what the maps cannot hold. */
static sl_status show(const sl_calibration *c, const sl_measurements *m, float *picture,
                      const float *image, bool loose) {
    const sl_mri_model *s = (const sl_mri_model *)c;
    SL_SCOPED_POOL(host, c->op->backend->error);
    const size_t pixels = sl_coil_size(s->maps);
    const sl_coils k = sl_mix(&host, &s->mixing, s->maps, true),
                   data = sl_acquired_kspace(&host, s->sizes, m, 1 / c->units.scale);
    const bool *mask = mask_of(s, &host, m);
    SL_TRY(host.error->status);
    for (size_t first = 0; first < k.coils * pixels; first += pixels)
        for (size_t p = 0; p < pixels; p++)
            k.values[first + p] *= ((const float complex *)image)[p];
    SL_TRY(sl_fourier(host.error, k, false));
    for (size_t first = 0; (s->keeps_samples || loose) && first < k.coils * pixels; first += pixels)
        for (size_t p = 0; p < pixels; p++)
            k.values[first + p] = mask[p] ? data.values[first + p] : k.values[first + p];
    const float *combined = sl_root_sum_of_squares(&host, k);
    for (size_t p = 0; combined && p < pixels; p++)
        picture[p] = (float)(c->units.scale * combined[p]);
    return host.error->status;
}

static float *zero_filled(const sl_calibration *c, sl_pool *pool, const sl_measurements *m) {
    SL_SCOPED_POOL(host, pool->error);
    return sl_root_sum_of_squares(
        pool, sl_acquired_kspace(&host, ((const sl_mri_model *)c)->sizes, m, 1));
}

/* K-space fades outwards, so a line that was not taken should hold less than the last one that was,
 * on the way out from the centre. Errors that the solver amplified gather in those lines. */
static sl_status find_excess(const sl_calibration *c, const sl_measurements *m, const float *x,
                             double *excess) {
    SL_SCOPED_POOL(pool, c->op->backend->error);
    const sl_shape s = c->op->image;
    const sl_coils k = sl_coils_centre(&pool, (sl_coils){(float complex *)x, 1, s.height, s.width},
                                       s.height, s.width);
    SL_TRY(pool.error->status);
    SL_TRY(sl_fourier(pool.error, k, false));
    *excess = 0;
    for (int step = -1; step <= 1; step += 2) {
        double taken = INFINITY, found = 0, expected = 0;
        for (int j = s.width / 2; j >= m->lines.first && j < m->lines.end; j += step) {
            double energy = 0;
            for (int y = 0; y < s.height; y++)
                energy += pow(cabsf(k.values[(size_t)y * s.width + j]), 2);
            taken = m->lines.closed[j] ? energy : taken;
            found += m->lines.closed[j] ? 0 : energy;
            expected += m->lines.closed[j] ? 0 : taken;
        }
        *excess = fmax(*excess, found / expected);
    }
    return SL_OK;
}

sl_status sl_mri_model_finish(sl_mri_model *s, sl_backend *backend) {
    sl_calibration *c = &s->base;
    c->noise_is_measured = c->shows_magnitude = true;
    c->upload = upload;
    c->copy_operator = copy_operator;
    c->show = show;
    c->zero_filled = zero_filled;
    c->refit = refit;
    c->excess = s->is_pattern ? NULL : find_excess;
    return make_operator(s, s->pool, backend, &c->op);
}
