#include "modality/ct/operator.h"

#include "modality/tiling.h"
#include "protocol/tuning.h"

#include <string.h>

enum { BATCH = 8 }; /* samples that `normal` takes at once */

typedef struct {
    sl_operator base;
    sl_beam beam;
    sl_view *host_views; /* every angle, then the same with only the selected ones on */
    sl_view *views;
    float *projections;
} ct;

static void select_angles(sl_operator *op, const int *indices, int count) {
    const ct *c = (ct *)op;
    sl_view *selected = c->host_views + op->candidates;
    for (int j = 0; j < op->candidates; j++) {
        selected[j] = c->host_views[j];
        selected[j].gain = 0;
    }
    for (int i = 0; i < count; i++)
        selected[indices[i]] = c->host_views[indices[i]];
    SL_DO(op->backend, upload, c->views, c->host_views, sizeof *selected * 2 * op->candidates);
}

static sl_radon radon_of(const sl_operator *op, int batch, bool all) {
    const ct *c = (const ct *)op;
    sl_radon radon = {op->image, op->candidates, c->beam.bins,
                      c->views + (all ? 0 : op->candidates)};
    radon.image.batch = batch;
    return radon;
}

static void forward(const sl_operator *op, float *y, const float *x, int batch) {
    SL_DO(op->backend, project, y, x, (sl_radon[]){radon_of(op, batch, false)});
}

static void adjoint(const sl_operator *op, float *x, const float *y, int batch) {
    SL_DO(op->backend, backproject, x, y, (sl_radon[]){radon_of(op, batch, false)});
}

static void normal(const sl_operator *op, float *to, const float *x, int batch) {
    float *projections = ((const ct *)op)->projections;
    for (int n = 0; n < batch; n += BATCH) {
        forward(op, projections, x + n * sl_size(op->image), SL_MIN(BATCH, batch - n));
        adjoint(op, to + n * sl_size(op->image), projections, SL_MIN(BATCH, batch - n));
    }
}

static void probe(const sl_operator *op, float *to, const float *x, int batch, float *scratch) {
    SL_DO(op->backend, project, scratch, x, (sl_radon[]){radon_of(op, batch, true)});
    SL_DO(op->backend, transpose, to, scratch, batch, op->candidates, op->block);
}

/* A large image is cut into patches, each with a detector that covers it. A ray crosses several, so
 * it tells only its fraction about each. */
static sl_status make_bands(const sl_operator *op, sl_pool *pool, sl_bands *bands) {
    SL_SCOPED_POOL(scratch, pool->error);
    const sl_shape s = op->image;
    if (sl_is_small(op))
        return sl_tile_bands(pool, op, s, 1, 1, bands);
    const int side = s.channels == 1 ? SL_TUNED.ct_tile : SL_TUNED.ct_complex_tile;
    const sl_shape patch = {1, SL_MIN(side, s.height), SL_MIN(side, s.width), s.channels};
    sl_beam beam = ((const ct *)op)->beam;
    beam.bins = 3 * side / 2;
    sl_operator *unit = NULL;
    SL_TRY(sl_ct_create(&scratch, op->backend, patch, beam, &unit));
    SL_TRY(sl_tile_bands(pool, unit, s, SL_TUNED.ct_bands, SL_TUNED.ct_bands, bands));
    bands->fraction = fminf(1, (float)side / (float)SL_MAX(s.height, s.width));
    return SL_OK;
}

static sl_view view_at(double degrees, sl_shape s, int bins) {
    const double angle = fmod(degrees, 360) * SL_PI / 180;
    const int across = (int)lround(SL_RADON_BIN * cos(angle)),
              down = (int)lround(-SL_RADON_BIN * sin(angle));
    const double longer = fmax(fabs((double)across), fabs((double)down));
    const double origin =
        (bins - 1.0) * SL_RADON_BIN - (s.width - 1.0) * across - (s.height - 1.0) * down;
    return (sl_view){(int)lround(origin / 2), across, down, (float)(1 / longer),
                     (float)(SL_RADON_BIN / longer / sqrt(SL_MAX(s.height, s.width)))};
}

sl_status sl_ct_create(sl_pool *pool, sl_backend *backend, sl_shape image, sl_beam beam,
                       sl_operator **op) {
    const size_t block = (size_t)beam.bins * image.channels, count = beam.count;
    ct *c = SL_NEW(pool, ct, 1);
    double *degrees = SL_NEW(pool, double, count);
    SL_TRY(pool->error->status);
    beam.degrees = memcpy(degrees, beam.degrees, sizeof *degrees * count);
    *c = (ct){{backend, image, beam.count, block, false, select_angles, forward, adjoint, normal,
               probe, make_bands},
              beam,
              SL_NEW(pool, sl_view, 2 * count),
              SL_DEVICE_NEW(pool, backend, sl_view, 2 * count),
              SL_DEVICE_NEW(pool, backend, float, BATCH *count *block)};
    SL_TRY(pool->error->status);
    for (size_t j = 0; j < count; j++)
        c->host_views[j] = view_at(beam.degrees[j], image, beam.bins);
    select_angles(&c->base, NULL, 0);
    *op = &c->base;
    return pool->error->status;
}
