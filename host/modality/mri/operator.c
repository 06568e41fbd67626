#include "modality/mri/operator.h"

#include "protocol/tuning.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

/* The centring shifts are phase ramps, folded into the maps and the k-space weights. */
typedef struct {
    sl_operator base;
    sl_coils host_maps;
    float complex *host_weights, *host_selected; /* [height, width] */
    float *host_lines;                           /* [width] */
    sl_sense *sense;
    float *maps, *weights, *selected, *lines;
    float *kspace; /* of one sample, where the mask is not made of lines */
} mri;

static void select_lines(sl_operator *op, const int *indices, int count) {
    mri *m = (mri *)op;
    const size_t width = op->image.width, pixels = sl_pixels(op->image);
    memset(m->host_selected, 0, sizeof(float complex) * pixels);
    memset(m->host_lines, 0, sizeof(float) * width);
    for (int i = 0; i < count; i++) {
        m->host_lines[indices[i]] = 1.0f / (float)width;
        for (size_t at = indices[i]; at < pixels; at += width)
            m->host_selected[at] = m->host_weights[at];
    }
    SL_DO(op->backend, upload, m->selected, m->host_selected, sizeof(float complex) * pixels);
    SL_DO(op->backend, upload, m->lines, m->host_lines, sizeof(float) * width);
}

static void forward(const sl_operator *op, float *y, const float *x, int batch) {
    const mri *m = (const mri *)op;
    SL_DO(op->backend, sense_encode, m->sense, y, x, m->selected, batch);
}

static void adjoint(const sl_operator *op, float *x, const float *y, int batch) {
    const mri *m = (const mri *)op;
    SL_DO(op->backend, sense_decode, m->sense, x, y, m->selected, batch);
}

/* A line holds the whole readout, so the transforms along it cancel. */
static void normal(const sl_operator *op, float *to, const float *x, int batch) {
    const mri *m = (const mri *)op;
    SL_DO(op->backend, sense_normal, m->sense, to, x, m->lines, batch);
}

static void normal_of_samples(const sl_operator *op, float *to, const float *x, int batch) {
    for (size_t at = 0; at < batch * sl_size(op->image); at += sl_size(op->image)) {
        forward(op, ((const mri *)op)->kspace, x + at, 1);
        adjoint(op, to + at, ((const mri *)op)->kspace, 1);
    }
}

sl_status sl_mri_select_samples(sl_pool *pool, sl_operator *op, const bool *flags) {
    mri *m = (mri *)op;
    for (size_t i = 0; i < sl_pixels(op->image); i++)
        m->host_selected[i] = flags[i] ? m->host_weights[i] : 0;
    SL_DO(op->backend, upload, m->selected, m->host_selected, sl_shape_bytes(op->image));
    if (!m->kspace)
        m->kspace = SL_DEVICE_NEW(pool, op->backend, float, op->candidates * op->block);
    op->normal = normal_of_samples;
    return pool->error->status;
}

static void probe(const sl_operator *op, float *to, const float *x, int batch, float *scratch) {
    const mri *m = (const mri *)op;
    SL_DO(op->backend, sense_encode, m->sense, scratch, x, m->weights, batch);
    SL_DO(op->backend, transpose, to, scratch, batch * op->block / 2, op->candidates, 2);
}

/* to [kept, width] = the strongest unitary combinations of the coils along row y. A unitary mix
 * leaves the noise white. `mix` is scratch for [coils, coils]. */
static sl_status virtual_coils(sl_error *error, float complex *to, sl_coils maps, int y, int kept,
                               float complex *mix, float *values) {
    const float complex *row = maps.values + (size_t)y * maps.width, one = 1, zero = 0;
    const int lead = (int)sl_coil_size(maps), n = maps.coils;
    cblas_cherk(CblasRowMajor, CblasUpper, CblasNoTrans, n, maps.width, 1, row, lead, 0, mix, n);
    if (LAPACKE_cheev(LAPACK_ROW_MAJOR, 'V', 'U', n, mix, n, values) != 0)
        SL_REFUSE(error, SL_DIVERGED, "LAPACK could not compress the coil maps");
    cblas_cgemm(CblasRowMajor, CblasConjTrans, CblasNoTrans, kept, maps.width, n, &one,
                mix + n - kept, n, row, lead, &zero, to, maps.width);
    return SL_OK;
}

/* After a transform along the readout, each image row is measured alone. A band takes the maps of
 * its middle row. */
static sl_status make_bands(const sl_operator *op, sl_pool *pool, sl_bands *bands) {
    SL_SCOPED_POOL(scratch, pool->error);
    const sl_coils maps = ((const mri *)op)->host_maps;
    const int count = (maps.height - 1) / SL_TUNED.band_height + 1;
    const int kept = SL_MIN(maps.coils, SL_TUNED.band_coils);
    const size_t width = maps.width, band = kept * width;
    float *blocks = SL_DEVICE_NEW(pool, op->backend, float, count *width * 4 * band);
    float complex *rows = SL_NEW(&scratch, float complex, count *band);
    float complex *mix = SL_NEW(&scratch, float complex, (size_t)maps.coils *maps.coils);
    float *values = SL_NEW(&scratch, float, maps.coils);
    int *first = SL_NEW(pool, int, count + 1);
    SL_TRY(pool->error->status);
    for (int b = 0; b < count; b++) {
        first[b + 1] = maps.height * (b + 1) / count;
        const int middle = (first[b] + first[b + 1]) / 2;
        SL_TRY(virtual_coils(pool->error, rows + b * band, maps, middle, kept, mix, values));
    }
    for (size_t i = 0; i < count * band; i++)
        rows[i] *=
            (float complex)(sl_phase_before((int)(i % width), maps.width) / sqrt(maps.width));
    const float *device_rows =
        sl_to_device(&scratch, op->backend, rows, count * band, sizeof *rows);
    SL_TRY(pool->error->status);
    SL_DO(op->backend, line_blocks, blocks, device_rows, count, kept, maps.width);
    *bands =
        (sl_bands){count, 2 * kept, {maps.height, 1, maps.width, 2}, first, NULL, blocks, 1, true};
    return pool->error->status;
}

sl_status sl_mri_create(sl_pool *pool, sl_backend *backend, sl_coils maps, sl_mri_domain domain,
                        sl_operator **op) {
    SL_SCOPED_POOL(scratch, pool->error);
    const size_t pixels = sl_coil_size(maps);
    const int height = domain == SL_MRI_HYBRID ? 1 : maps.height; /* of one transform */
    mri *m = SL_NEW(pool, mri, 1);
    const sl_coils ramped = sl_coils_like(&scratch, maps);
    float complex *weights = SL_NEW(pool, float complex, pixels);
    SL_TRY(pool->error->status);
    for (size_t i = 0; i < pixels; i++) {
        const int y = (int)(i / maps.width) % height, x = (int)(i % maps.width);
        const double complex ramp = sl_phase_before(y, height) * sl_phase_before(x, maps.width);
        weights[i] = (float complex)(sl_phase_after(y, height) * sl_phase_after(x, maps.width) /
                                     sqrt((double)height * maps.width));
        for (size_t at = i; at < maps.coils * pixels; at += pixels)
            ramped.values[at] = (float complex)(maps.values[at] * ramp);
    }
    *m = (mri){.base = {backend,
                        {1, maps.height, maps.width, 2},
                        maps.width,
                        (size_t)2 * maps.coils * maps.height,
                        false,
                        select_lines,
                        forward,
                        adjoint,
                        normal,
                        probe,
                        make_bands},
               .host_maps = maps,
               .host_weights = weights,
               .host_selected = SL_NEW(pool, float complex, pixels),
               .host_lines = SL_NEW(pool, float, maps.width),
               .maps =
                   sl_to_device(pool, backend, ramped.values, maps.coils * pixels, sizeof *weights),
               .weights = sl_to_device(pool, backend, weights, pixels, sizeof *weights),
               .selected = SL_DEVICE_NEW(pool, backend, float, 2 * pixels),
               .lines = SL_DEVICE_NEW(pool, backend, float, maps.width)};
    SL_TRY(pool->error->status);
    m->sense = SL_DO(backend, sense_create, m->maps, maps.coils, maps.height, maps.width,
                     domain == SL_MRI_HYBRID);
    SL_TRY(pool->error->status);
    sl_own(pool, backend->operations->sense_destroy, m->sense);
    select_lines(&m->base, NULL, 0);
    *op = &m->base;
    return pool->error->status;
}
