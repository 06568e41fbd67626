#include "modality/mri/operator.h"

#include "modality/mri/bands.h"
#include "protocol/geometry.h"

#include <math.h>
#include <string.h>

/* The centring shifts are phase ramps, folded into the maps and the k-space weights. The two wings
 * lie where they land in the field of view, and are encoded together with a second set of maps. */
typedef struct {
    sl_operator base;
    sl_coils band_maps;                          /* fetched */
    float complex *host_weights, *host_selected; /* [height, lines] */
    float *host_lines;                           /* [lines] */
    sl_sense *sense, *wing_sense;                /* the second is NULL without wings */
    float *weights, *selected, *lines;
    float *kspace;             /* of one sample, where `normal` goes through it */
    float *view, *wing_kspace; /* of one sample, where there are wings */
} mri;

static size_t samples_of(const sl_operator *op) {
    return (size_t)op->image.height * op->candidates;
}

static void select_lines(sl_operator *op, const int *indices, int count) {
    mri *m = (mri *)op;
    const size_t width = op->candidates, samples = samples_of(op);
    memset(m->host_selected, 0, sizeof(float complex) * samples);
    memset(m->host_lines, 0, sizeof(float) * width);
    for (int i = 0; i < count; i++) {
        m->host_lines[indices[i]] = 1.0f / (float)width;
        for (size_t at = indices[i]; at < samples; at += width)
            m->host_selected[at] = m->host_weights[at];
    }
    SL_DO(op->backend, upload, m->selected, m->host_selected, sizeof(float complex) * samples);
    SL_DO(op->backend, upload, m->lines, m->host_lines, sizeof(float) * width);
}

/* Copies `count` columns from one image into the field of view, where they land; or back. */
static void move_columns(const mri *m, float *x, int first, int count, bool back) {
    const sl_operator *op = &m->base;
    const size_t pixel = sizeof(float complex), wide = pixel * op->image.width,
                 narrow = pixel * op->candidates;
    float *own = x + (size_t)2 * first,
          *landed = m->view + (size_t)2 * sl_folded_column(first, op->image.width, op->candidates);
    SL_DO(op->backend, copy_rows, back ? own : landed, back ? wide : narrow, back ? landed : own,
          back ? narrow : wide, op->image.height, pixel * count);
}

static void move_part(const mri *m, float *x, bool wings, bool back) {
    const int lines = m->base.candidates, wing = (m->base.image.width - lines) / 2;
    move_columns(m, x, wings ? 0 : wing, wings ? wing : lines, back);
    if (wings)
        move_columns(m, x, wing + lines, wing, back);
}

static void encode(const mri *m, float *y, const float *x, const float *weights, int batch) {
    sl_backend *be = m->base.backend;
    const size_t size = m->base.candidates * m->base.block;
    if (!m->wing_sense)
        SL_DO(be, sense_encode, m->sense, y, x, weights, batch);
    for (int i = 0; m->wing_sense && i < batch; i++, y += size, x += sl_size(m->base.image)) {
        move_part(m, (float *)x, false, false);
        SL_DO(be, sense_encode, m->sense, y, m->view, weights, 1);
        move_part(m, (float *)x, true, false); /* between the wings their maps are zero */
        SL_DO(be, sense_encode, m->wing_sense, m->wing_kspace, m->view, weights, 1);
        SL_DO(be, combine, y, size, SL_SUM({1, y}, {1, m->wing_kspace}));
    }
}

static void forward(const sl_operator *op, float *y, const float *x, int batch) {
    encode((const mri *)op, y, x, ((const mri *)op)->selected, batch);
}

static void adjoint(const sl_operator *op, float *x, const float *y, int batch) {
    const mri *m = (const mri *)op;
    if (!m->wing_sense)
        SL_DO(op->backend, sense_decode, m->sense, x, y, m->selected, batch);
    for (int i = 0; m->wing_sense && i < batch; i++) {
        for (int wings = 0; wings < 2; wings++) {
            SL_DO(op->backend, sense_decode, wings ? m->wing_sense : m->sense, m->view,
                  y + op->block * op->candidates * i, m->selected, 1);
            move_part(m, x + i * sl_size(op->image), wings, true);
        }
    }
}

/* A line holds the whole readout, so the transforms along it cancel. */
static void normal(const sl_operator *op, float *to, const float *x, int batch) {
    const mri *m = (const mri *)op;
    SL_DO(op->backend, sense_normal, m->sense, to, x, m->lines, batch);
}

static void normal_through_kspace(const sl_operator *op, float *to, const float *x, int batch) {
    for (size_t at = 0; at < batch * sl_size(op->image); at += sl_size(op->image)) {
        forward(op, ((const mri *)op)->kspace, x + at, 1);
        adjoint(op, to + at, ((const mri *)op)->kspace, 1);
    }
}

static void go_through_kspace(sl_pool *pool, mri *m) {
    if (!m->kspace)
        m->kspace = SL_DEVICE_NEW(pool, m->base.backend, float, m->base.candidates * m->base.block);
    m->base.normal = normal_through_kspace;
}

sl_status sl_mri_select_samples(sl_pool *pool, sl_operator *op, const bool *flags) {
    mri *m = (mri *)op;
    for (size_t i = 0; i < samples_of(op); i++)
        m->host_selected[i] = flags[i] ? m->host_weights[i] : 0;
    SL_DO(op->backend, upload, m->selected, m->host_selected,
          sizeof(float complex) * samples_of(op));
    go_through_kspace(pool, m);
    return pool->error->status;
}

static void probe(const sl_operator *op, float *to, const float *x, int batch, float *scratch) {
    const mri *m = (const mri *)op;
    encode(m, scratch, x, m->weights, batch);
    SL_DO(op->backend, transpose, to, scratch, batch * op->block / 2, op->candidates, 2);
}

static sl_status make_bands(const sl_operator *op, sl_pool *pool, sl_bands *bands) {
    SL_DO(op->backend, wait);
    return sl_mri_bands(op, pool, ((const mri *)op)->band_maps, bands);
}

/* [rows, lines]: the products of the phases along both axes, times a scale. A transform has
 * `height` rows. NULL on failure. */
static float complex *phase_ramp(sl_pool *pool, double complex (*phase)(int, int), int rows,
                                 int height, int lines, double scale) {
    float complex *ramp = SL_NEW(pool, float complex, (size_t)rows *lines);
    double complex *across = SL_NEW(pool, double complex, lines);
    for (int x = 0; across && x < lines; x++)
        across[x] = scale * phase(x, lines);
    for (int y = 0; across && y < rows; y++) {
        const double complex down = phase(y % height, height);
        for (int x = 0; x < lines; x++)
            ramp[(size_t)y * lines + x] = (float complex)(down * across[x]);
    }
    return ramp;
}

/* For the maps of the wings, or of the field of view. */
static sl_status make_sense(sl_pool *pool, mri *m, sl_device_coils maps, int height, bool wings) {
    SL_SCOPED_POOL(scratch, pool->error);
    sl_backend *be = m->base.backend;
    const int lines = m->base.candidates;
    const sl_device_coils ramped = sl_folded_part(pool, maps, lines, wings);
    const float complex *ramp =
        phase_ramp(&scratch, sl_phase_before, maps.height, height, lines, 1);
    sl_multiply_coils(ramped,
                      sl_to_device(&scratch, be, ramp, sl_plane_size(ramped), sizeof *ramp));
    SL_TRY(pool->error->status);
    sl_sense *sense =
        SL_DO(be, sense_create, ramped.values, maps.coils, maps.height, lines, height == 1);
    SL_TRY(pool->error->status);
    sl_own(pool, be->operations->sense_destroy, sense);
    *(wings ? &m->wing_sense : &m->sense) = sense;
    return pool->error->status;
}

sl_status sl_mri_create_unfolded(sl_pool *pool, sl_device_coils maps, int lines,
                                 sl_mri_domain domain, sl_operator **op) {
    sl_backend *backend = maps.backend;
    const size_t samples = (size_t)maps.height * lines;
    const int height = domain == SL_MRI_HYBRID ? 1 : maps.height; /* of one transform */
    mri *m = SL_NEW(pool, mri, 1);
    float complex *weights = phase_ramp(pool, sl_phase_after, maps.height, height, lines,
                                        1 / sqrt((double)height * lines));
    SL_TRY(pool->error->status);
    *m = (mri){.base = {backend,
                        {1, maps.height, maps.width, 2},
                        lines,
                        (size_t)2 * maps.coils * maps.height,
                        false,
                        select_lines,
                        forward,
                        adjoint,
                        normal,
                        probe,
                        make_bands},
               .band_maps = sl_fetch_band_maps(pool, maps),
               .host_weights = weights,
               .host_selected = SL_NEW(pool, float complex, samples),
               .host_lines = SL_NEW(pool, float, lines),
               .weights = sl_to_device(pool, backend, weights, samples, sizeof *weights),
               .selected = SL_DEVICE_NEW(pool, backend, float, 2 * samples),
               .lines = SL_DEVICE_NEW(pool, backend, float, lines)};
    SL_TRY(make_sense(pool, m, maps, height, false));
    if (maps.width > lines) {
        m->view = SL_DEVICE_NEW(pool, backend, float, 2 * samples);
        m->wing_kspace = SL_DEVICE_NEW(pool, backend, float, lines * m->base.block);
        go_through_kspace(pool, m);
        SL_TRY(make_sense(pool, m, maps, height, true));
    }
    select_lines(&m->base, NULL, 0);
    *op = &m->base;
    return pool->error->status;
}

sl_status sl_mri_create(sl_pool *pool, sl_device_coils maps, sl_mri_domain domain,
                        sl_operator **op) {
    return sl_mri_create_unfolded(pool, maps, maps.width, domain, op);
}
