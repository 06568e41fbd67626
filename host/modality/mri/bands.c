/* After a transform along the readout, each image row is measured alone. A band of rows takes the
 * maps of its middle one. */
#include "modality/mri/bands.h"

#include "core/portable.h"
#include "protocol/geometry.h"
#include "protocol/tuning.h"

#include <cblas.h>
#include <lapacke.h>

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

/* `rows` are the maps [bands, coils, width], which this spoils. */
static sl_status add_line_maps(const sl_operator *op, sl_pool *pool, sl_bands *bands,
                               float complex *rows) {
    const int width = op->image.width;
    const size_t count = (size_t)bands->count * (bands->rows / 2) * width;
    for (int x = 0; x < width; x++) {
        const float complex phase = (float complex)(sl_phase_before(x, width) / sqrt(width));
        for (size_t i = x; i < count; i += width)
            rows[i] *= phase;
    }
    bands->line_maps = sl_to_device(pool, op->backend, rows, count, sizeof *rows);
    return pool->error->status;
}

static sl_status fill_unfolded_blocks(const sl_operator *op, sl_bands bands,
                                      const float complex *rows) {
    SL_SCOPED_POOL(pool, op->backend->error);
    const size_t width = op->image.width, lines = op->candidates, coils = bands.rows / 2,
                 size = lines * bands.rows * width;
    float complex *waves = SL_NEW(&pool, float complex, lines *width);
    float complex *block = SL_NEW(&pool, float complex, size);
    SL_TRY(pool.error->status);
    for (size_t i = 0; i < lines * width; i++) {
        const int n = (int)lines, x = sl_folded_column((int)(i % width), (int)width, n);
        const int turns = (int)(i / width) * x % n;
        waves[i] =
            (float complex)(sl_phase_before(x, n) * cexp(-2 * SL_PI * I * turns / n) / sqrt(n));
    }
    for (size_t b = 0; b < (size_t)bands.count; b++, rows += coils * width) {
        for (size_t pair = 0; pair < lines * coils; pair++) {
            float complex *real = block + 2 * pair * width, *imaginary = real + width;
            for (size_t u = 0; u < width; u++) {
                real[u] = conjf(rows[pair % coils * width + u] * waves[pair / coils * width + u]);
                imaginary[u] = I * real[u];
            }
        }
        SL_DO(op->backend, upload, bands.blocks + 2 * b * size, block, size * sizeof *block);
    }
    return pool.error->status;
}

static int first_row(int band, int count, int height) {
    return height * band / count;
}

sl_coils sl_fetch_band_maps(sl_pool *pool, sl_device_coils maps) {
    SL_SCOPED_POOL(scratch, pool->error);
    const int count = (maps.height - 1) / SL_TUNED.band_height + 1, size = count * maps.width;
    const sl_device_coils rows = sl_device_coils_like(
        &scratch, (sl_device_coils){maps.backend, NULL, maps.coils, count, maps.width});
    int *pixels = SL_NEW(&scratch, int, size);
    for (int b = 0; pixels && b < count; b++) {
        const int y = (first_row(b, count, maps.height) + first_row(b + 1, count, maps.height)) / 2;
        for (int x = 0; x < maps.width; x++)
            pixels[b * maps.width + x] = y * maps.width + x;
    }
    sl_take_columns(
        pool, (sl_device_coils){maps.backend, rows.values, maps.coils, 1, size},
        (sl_device_coils){maps.backend, maps.values, maps.coils, 1, maps.height * maps.width},
        pixels);
    return sl_fetch_coils(pool, rows);
}

sl_status sl_mri_bands(const sl_operator *op, sl_pool *pool, sl_coils maps, sl_bands *bands) {
    SL_SCOPED_POOL(scratch, pool->error);
    const int count = maps.height, height = op->image.height;
    const int kept = SL_MIN(maps.coils, SL_TUNED.band_coils);
    const size_t band = (size_t)kept * maps.width;
    float *blocks = SL_DEVICE_NEW(pool, op->backend, float, 4 * band * count * op->candidates);
    float complex *rows = SL_NEW(&scratch, float complex, count *band);
    float complex *mix = SL_NEW(&scratch, float complex, (size_t)maps.coils *maps.coils);
    float *values = SL_NEW(&scratch, float, maps.coils);
    int *first = SL_NEW(pool, int, count + 1);
    SL_TRY(pool->error->status);
    for (int b = 0; b < count; b++) {
        first[b + 1] = first_row(b + 1, count, height);
        SL_TRY(virtual_coils(pool->error, rows + b * band, maps, b, kept, mix, values));
    }
    *bands = (sl_bands){count, 2 * kept, {height, 1, maps.width, 2}, first, NULL, blocks};
    return maps.width == op->candidates ? add_line_maps(op, pool, bands, rows)
                                        : fill_unfolded_blocks(op, *bands, rows);
}
