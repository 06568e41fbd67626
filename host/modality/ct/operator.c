#include "modality/ct/operator.h"

#include "modality/tiling.h"
#include "protocol/tuning.h"

#include <stddef.h>
#include <string.h>

enum { BATCH = 8 }; /* samples that `normal` takes at once */

/* Lists of views. The last holds the selected angles alone, in their order among the candidates. */
enum { ALL, SELECTED, PACKED, LISTS };

typedef struct {
    sl_operator base, balanced;
    sl_beam beam;
    sl_view *host_views, *views; /* [LISTS, candidates] */
    int selected;
    float *projections, *filtered; /* of a batch */
    float *ramp;                   /* [block, block] */
} ct;

static const ct *of_balanced(const sl_operator *op) {
    return (const ct *)((const char *)op - offsetof(ct, balanced));
}

double sl_ramp_tap(int away, double knee) {
    return away == 0 ? knee * (1 - knee) : -pow(sin(SL_PI * knee * away) / (SL_PI * away), 2);
}

/* In frequency a view is a strip 1 / side wide, so n of them overlap only out to n / (pi side).
 * Beyond that knee each is alone, and a ramp that rose further would unbalance them. */
static void make_ramp(const ct *c) {
    const sl_operator *op = &c->base;
    SL_SCOPED_POOL(host, op->backend->error);
    const size_t n = op->block, channels = op->image.channels;
    const double knee = c->selected / (SL_PI * SL_MAX(op->image.height, op->image.width));
    float *matrix = SL_NEW(&host, float, n *n);
    if (!matrix)
        return;
    for (size_t j = 0; j < n; j += channels)
        matrix[j] = (float)(sl_ramp_tap((int)(j / channels), fmin(knee, 0.5)) / knee);
    for (size_t i = 1; i < n; i++)
        for (size_t j = 0; j < n; j++)
            matrix[i * n + j] = matrix[i > j ? i - j : j - i];
    SL_DO(op->backend, upload, c->ramp, matrix, sizeof *matrix * n * n);
}

static void select_angles(sl_operator *op, const int *indices, int count) {
    ct *c = (ct *)op;
    const size_t n = op->candidates;
    sl_view *selected = c->host_views + SELECTED * n, *packed = c->host_views + PACKED * n;
    for (size_t j = 0; j < n; j++) {
        selected[j] = c->host_views[j];
        selected[j].gain = 0;
    }
    for (int i = 0; i < count; i++)
        selected[indices[i]] = c->host_views[indices[i]];
    const int before = c->selected;
    packed[0] = selected[0]; /* an empty selection keeps one view, without gain */
    c->selected = 0;
    for (size_t j = 0; j < n; j++)
        if (selected[j].gain != 0)
            packed[c->selected++] = selected[j];
    c->selected = SL_MAX(c->selected, 1);
    SL_DO(op->backend, upload, c->views, c->host_views, sizeof *selected * LISTS * n);
    if (c->ramp && c->selected != before)
        make_ramp(c);
}

static sl_radon radon_of(const ct *c, int batch, size_t list) {
    sl_radon radon = {c->base.image, list == PACKED ? c->selected : c->beam.count, c->beam.bins,
                      c->views + list * c->beam.count};
    radon.image.batch = batch;
    return radon;
}

static void forward(const sl_operator *op, float *y, const float *x, int batch) {
    SL_DO(op->backend, project, y, x, (sl_radon[]){radon_of((const ct *)op, batch, SELECTED)});
}

static void adjoint(const sl_operator *op, float *x, const float *y, int batch) {
    SL_DO(op->backend, backproject, x, y, (sl_radon[]){radon_of((const ct *)op, batch, SELECTED)});
}

/* Of at most a batch. */
static void backproject(const ct *c, float *x, const float *y, sl_radon radon, bool filtered) {
    const int n = (int)c->base.block;
    if (filtered)
        SL_DO(c->base.backend, gemm,
              &(sl_gemm){c->filtered,
                         n,
                         0,
                         {y, n},
                         {c->ramp, n},
                         radon.image.batch * radon.count,
                         n,
                         n,
                         1,
                         1,
                         0});
    SL_DO(c->base.backend, backproject, x, filtered ? c->filtered : y, &radon);
}

static void there_and_back(const ct *c, float *to, const float *x, int batch, bool filtered) {
    const size_t size = sl_size(c->base.image);
    for (int n = 0; n < batch; n += BATCH) {
        const sl_radon radon = radon_of(c, SL_MIN(BATCH, batch - n), PACKED);
        SL_DO(c->base.backend, project, c->projections, x + n * size, &radon);
        backproject(c, to + n * size, c->projections, radon, filtered);
    }
}

static void normal(const sl_operator *op, float *to, const float *x, int batch) {
    there_and_back((const ct *)op, to, x, batch, false);
}

static void balanced_normal(const sl_operator *op, float *to, const float *x, int batch) {
    there_and_back(of_balanced(op), to, x, batch, true);
}

static void balanced_adjoint(const sl_operator *op, float *x, const float *y, int batch) {
    const ct *c = of_balanced(op);
    for (size_t n = 0; n < (size_t)batch; n++)
        backproject(c, x + n * sl_size(op->image), y + n * op->candidates * op->block,
                    radon_of(c, 1, SELECTED), true);
}

static void probe(const sl_operator *op, float *to, const float *x, int batch, float *scratch) {
    SL_DO(op->backend, project, scratch, x, (sl_radon[]){radon_of((const ct *)op, batch, ALL)});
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
    const sl_beam beam = {sl_ct_beam(op).degrees, op->candidates, 3 * side / 2};
    sl_operator *unit = NULL;
    SL_TRY(sl_ct_create(&scratch, op->backend, patch, beam, &unit));
    SL_TRY(sl_tile_bands(pool, unit, s, SL_TUNED.ct_bands, SL_TUNED.ct_bands, bands));
    bands->fraction = fminf(1, (float)side / (float)SL_MAX(s.height, s.width));
    return SL_OK;
}

sl_beam sl_ct_beam(const sl_operator *op) {
    return ((const ct *)op)->beam;
}

sl_view sl_ct_view(sl_beam beam, sl_shape s, int index) {
    const double angle = fmod(beam.degrees[index], 360) * SL_PI / 180;
    const int across = (int)lround(SL_RADON_BIN * cos(angle)),
              down = (int)lround(-SL_RADON_BIN * sin(angle));
    const double longer = fmax(fabs((double)across), fabs((double)down));
    const double origin = (sl_ct_centre(beam, beam.bins) + beam.offset) * SL_RADON_BIN -
                          sl_ct_centre(beam, s.width) * across -
                          sl_ct_centre(beam, s.height) * down;
    return (sl_view){(int)lround(origin), across, down, (float)(1 / longer),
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
               probe, make_bands, beam.has_ramp ? &c->balanced : NULL},
              {backend, image, beam.count, block, .adjoint = balanced_adjoint, balanced_normal},
              beam,
              SL_NEW(pool, sl_view, LISTS * count),
              SL_DEVICE_NEW(pool, backend, sl_view, LISTS * count),
              .projections = SL_DEVICE_NEW(pool, backend, float, BATCH *count *block)};
    if (beam.has_ramp) {
        c->filtered = SL_DEVICE_NEW(pool, backend, float, BATCH *count *block);
        c->ramp = SL_DEVICE_NEW(pool, backend, float, block *block);
    }
    SL_TRY(pool->error->status);
    for (int j = 0; j < beam.count; j++)
        c->host_views[j] = sl_ct_view(beam, image, j);
    select_angles(&c->base, NULL, 0);
    *op = &c->base;
    return pool->error->status;
}
