#include "modality/mri/model.h"

#include "modality/mri/levels.h"
#include "modality/mri/noise_floor.h"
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

/* Selects what was acquired in an operator of this scan, and writes all coils' data for it. */
static sl_status upload_for(const sl_mri_model *s, sl_pool *owner, sl_operator *op,
                            const sl_measurements *m, float *y) {
    SL_SCOPED_POOL(host, op->backend->error);
    const sl_coils k = mixed(s, &host, m);
    const bool *mask = s->is_pattern ? mask_of(s, &host, m) : NULL;
    SL_TRY(host.error->status);
    if (s->is_pattern) {
        SL_TRY(sl_mri_select_samples(owner, op, mask));
    } else {
        op->select(op, m->lines.order, m->lines.count);
        SL_TRY(sl_fourier_to_hybrid(host.error, k));
    }
    SL_DO(op->backend, upload, y, k.values, sizeof *k.values * k.coils * sl_coil_size(k));
    return host.error->status;
}

static sl_status upload(const sl_calibration *c, const sl_measurements *m, float *y) {
    const sl_mri_model *s = (const sl_mri_model *)c;
    return upload_for(s, s->pool, c->op, m, y);
}

static sl_status make_operator(const sl_mri_model *s, sl_pool *pool, sl_backend *backend,
                               sl_coils maps, sl_operator **op) {
    return sl_mri_create_unfolded(pool, backend, maps, s->sizes.width,
                                  s->is_pattern ? SL_MRI_KSPACE : SL_MRI_HYBRID, op);
}

static sl_status copy_operator(const sl_calibration *c, sl_pool *pool, const sl_protocol *p,
                               sl_operator **op) {
    const sl_mri_model *s = (const sl_mri_model *)c;
    return make_operator(s, pool, c->op->backend, s->maps, op);
}

static void weigh_by_visibility(const sl_calibration *c, sl_coils data) {
    for (size_t i = 0; c->visibility && i < data.coils * sl_coil_size(data); i++)
        data.values[i] *= c->visibility[i % sl_coil_size(data)];
}

/* A copy, as a picture shows it. The values are NULL on failure. */
static sl_coils visible_part(const sl_calibration *c, sl_pool *pool, const float *image) {
    const sl_shape s = c->op->image;
    const sl_coils x = sl_coils_centre(
        pool, (sl_coils){(float complex *)image, 1, s.height, s.width}, s.height, s.width);
    if (x.values)
        weigh_by_visibility(c, x);
    return x;
}

/* The images in the field of view. The values are NULL on failure. */
static sl_coils folded(sl_pool *pool, sl_coils images, int width) {
    if (!images.values || images.width == width)
        return images;
    const sl_coils to = sl_coils_like(pool, (sl_coils){NULL, images.coils, images.height, width});
    for (size_t row = 0; to.values && row < (size_t)to.coils * to.height; row++)
        for (int u = 0; u < images.width; u++)
            to.values[row * width + sl_folded_column(u, images.width, width)] +=
                images.values[row * images.width + u];
    return to;
}

static sl_status refit(const sl_calibration *c, sl_pool *pool, const sl_measurements *m,
                       const float *image, sl_calibration **refitted) {
    const sl_mri_model *s = (const sl_mri_model *)c;
    SL_SCOPED_POOL(scratch, pool->error);
    sl_backend *backend = c->op->backend;
    const sl_coils x = visible_part(c, &scratch, image),
                   unit = sl_coils_centre(&scratch, s->maps, s->maps.height, s->maps.width);
    float *y = SL_DEVICE_NEW(&scratch, backend, float, c->op->candidates * c->op->block);
    sl_mri_model *copy = SL_NEW(pool, sl_mri_model, 1);
    sl_operator *by_image = NULL;
    SL_TRY(pool->error->status);
    *copy = *s;
    copy->pool = pool;
    sl_normalise_maps(unit);
    SL_TRY(make_operator(s, &scratch, backend, x, &by_image));
    SL_TRY(upload_for(s, &scratch, by_image, m, y));
    SL_TRY(
        sl_refit_maps(pool, by_image, y, fmax(c->noise, SL_TUNED.least_noise), unit, &copy->maps));
    weigh_by_visibility(c, copy->maps);
    *refitted = &copy->base;
    return sl_mri_model_finish(copy, backend);
}

/* Padding and partial Fourier leave out lines, or the start of the readout. The prior fills them
 * in, but a full scan lacks them. */
static void limit_band(sl_coils k, sl_band band) {
    for (size_t row = 0; row < (size_t)k.coils * k.height; row++) {
        const int y = (int)(row % k.height);
        for (int j = 0; j < k.width; j++)
            if (y < band.top || y >= band.bottom || j < band.left || j >= band.right)
                k.values[row * k.width + j] = 0;
    }
}

/* Of the scan's own coils, in the prior's units. The values are NULL on failure. */
static sl_coils coil_images(const sl_mri_model *s, sl_pool *pool, const float *image) {
    const size_t wide = sl_coil_size(s->maps);
    const sl_coils images = sl_mix(pool, &s->mixing, s->maps, true);
    for (size_t first = 0; images.values && first < images.coils * wide; first += wide)
        for (size_t p = 0; p < wide; p++)
            images.values[first + p] *= ((const float complex *)image)[p];
    return folded(pool, images, s->sizes.width);
}

static sl_status separate(const sl_calibration *c, sl_pool *pool, const float *images, int count,
                          sl_coils *maps, sl_coils *separated) {
    const sl_mri_model *s = (const sl_mri_model *)c;
    const size_t pixels = sl_coil_size(s->sizes), wing = (s->maps.width - s->sizes.width) / 2;
    *maps = coil_images(s, pool, images);
    *separated = sl_coils_like(pool, (sl_coils){NULL, count, s->sizes.height, s->sizes.width});
    SL_TRY(pool->error->status);
    for (size_t i = 0; i < maps->coils * pixels; i++) {
        const size_t row = i % pixels / maps->width;
        const float complex x =
            ((const float complex *)images)[row * s->maps.width + wing + i % maps->width];
        maps->values[i] *= x != 0 ? conjf(x) / cabsf(x) : 1;
    }
    sl_normalise_maps(*maps);
    for (size_t n = 0; n < (size_t)count; n++) {
        SL_SCOPED_POOL(scratch, pool->error);
        const sl_coils coils = coil_images(s, &scratch, images + n * sl_size(c->op->image));
        const float complex *combined = sl_combine_coils(&scratch, coils, *maps);
        SL_TRY(pool->error->status);
        for (size_t p = 0; p < pixels; p++)
            separated->values[n * pixels + p] = (float)c->units.scale * combined[p];
    }
    return SL_OK;
}

static sl_status noise_floor(const sl_calibration *c, const sl_measurements *m, double *power) {
    const sl_mri_model *s = (const sl_mri_model *)c;
    SL_SCOPED_POOL(host, c->op->backend->error);
    const sl_coils k = sl_acquired_kspace(&host, s->sizes, m, 1);
    SL_TRY(host.error->status);
    return sl_noise_floor(host.error, k, m, power);
}

/* The root sum of squares over the scan's own coils. Where the picture is to match a full scan's,
 * the acquired samples replace the model's, which restores what the maps cannot hold. */
static sl_status show(const sl_calibration *c, const sl_measurements *m, float *picture,
                      const float *image, bool loose) {
    const sl_mri_model *s = (const sl_mri_model *)c;
    SL_SCOPED_POOL(host, c->op->backend->error);
    const size_t pixels = sl_coil_size(s->sizes);
    const sl_coils k = coil_images(s, &host, image),
                   data = sl_acquired_kspace(&host, s->sizes, m, 1 / c->units.scale);
    const bool *mask = mask_of(s, &host, m);
    SL_TRY(host.error->status);
    SL_TRY(sl_fourier(host.error, k, false));
    for (size_t first = 0; (s->keeps_samples || loose) && first < k.coils * pixels; first += pixels)
        for (size_t p = 0; p < pixels; p++)
            k.values[first + p] = mask[p] ? data.values[first + p] : k.values[first + p];
    limit_band(k, sl_band_of(m, k.height));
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
    const sl_coils k = folded(&pool, visible_part(c, &pool, x), c->op->candidates);
    SL_TRY(pool.error->status);
    SL_TRY(sl_fourier(pool.error, k, false));
    *excess = 0;
    for (int step = -1; step <= 1; step += 2) {
        double taken = INFINITY, found = 0, expected = 0;
        for (int j = k.width / 2; j >= m->lines.first && j < m->lines.end; j += step) {
            double energy = 0;
            for (int y = 0; y < k.height; y++)
                energy += pow(cabsf(k.values[(size_t)y * k.width + j]), 2);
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
    c->noise_floor = noise_floor;
    c->separate = separate;
    c->refit = refit;
    c->excess = s->is_pattern ? NULL : find_excess;
    return make_operator(s, s->pool, backend, s->maps, &c->op);
}
