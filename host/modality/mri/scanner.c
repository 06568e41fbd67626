/* A scanner that gives out the columns of a file's k-space, or of k-space simulated from an image.
 */
#include "modality/mri/flaws.h"
#include "modality/mri/mri.h"

typedef struct {
    sl_scanner base;
    const sl_scan *scan;
    sl_coils kspace;
} mri_scanner;

typedef struct {
    sl_warning_log flaws;
    bool is_flawed;
    const float *full_image;
} inspection;

void sl_mri_inspect(sl_scan *scan) {
    inspection *found = scan->is_kspace ? SL_NEW(&scan->pool, inspection, 1) : NULL;
    if (found) {
        found->flaws.pool = &scan->pool;
        const sl_monitor log = sl_log_monitor(&found->flaws);
        sl_find_flaws(&scan->error, &log, scan->data, &found->is_flawed);
        found->full_image =
            scan->reference ? NULL : sl_root_sum_of_squares(&scan->pool, scan->data);
    }
    scan->inspection = scan->error.status == SL_OK ? found : NULL;
    scan->error = (sl_error){0};
}

static sl_readout read_line(const sl_scanner *scanner, sl_pool *pool, int line) {
    const mri_scanner *s = (const mri_scanner *)scanner;
    const sl_coils k = s->kspace;
    const bool *pattern = s->scan->pattern;
    float complex *values = SL_NEW(pool, float complex, (size_t)k.coils *k.height);
    bool *mask = pattern ? SL_NEW(pool, bool, k.height) : NULL;
    for (size_t row = 0; values && row < (size_t)k.coils * k.height; row++)
        values[row] = k.values[row * k.width + line];
    for (size_t y = 0; mask && y < (size_t)k.height; y++)
        mask[y] = pattern[y * k.width + line];
    return (sl_readout){(float *)values, mask};
}

static float *reference(const sl_scanner *scanner, sl_pool *pool, const sl_geometry *g) {
    SL_SCOPED_POOL(scratch, pool->error);
    const sl_scan *scan = ((const mri_scanner *)scanner)->scan;
    const inspection *found = scan->inspection;
    if (scan->is_kspace && !scan->reference)
        return sl_crop(pool, g,
                       found ? found->full_image : sl_root_sum_of_squares(&scratch, scan->data));
    float *picture = SL_NEW(pool, float, sl_pixels(g->picture));
    for (size_t i = 0; picture && i < sl_pixels(g->picture); i++)
        picture[i] = scan->reference ? scan->reference[i] : cabsf(scan->data.values[i]);
    return picture;
}

sl_status sl_mri_scanner(const sl_setup *setup, const sl_scan *scan, sl_scanner **scanner) {
    mri_scanner *s = SL_NEW(setup->pool, mri_scanner, 1);
    SL_TRY(setup->pool->error->status);
    const sl_prescan prescan = {scan->path,         {scan->scale},
                                .maps = scan->maps, scan->noise,
                                scan->calibration,  scan->is_kspace && !scan->reads_every_line};
    *s = (mri_scanner){{prescan, read_line, reference}, scan, scan->data};
    *scanner = &s->base;
    if (!scan->is_kspace)
        return sl_simulate(setup->pool, scan->data, sl_mri_settings_of(setup->protocol)->simulation,
                           &s->kspace);
    const inspection *found = scan->inspection;
    if (found) {
        sl_log_replay(&found->flaws, setup->monitor);
        s->base.prescan.is_flawed = found->is_flawed;
    } else {
        SL_TRY(sl_find_flaws(setup->pool->error, setup->monitor, scan->data,
                             &s->base.prescan.is_flawed));
    }
    if (scan->reads_every_line)
        sl_warn(setup->monitor,
                "--prepare paper takes the noise, maps and scale from lines that a real "
                "scan would not have acquired");
    return SL_OK;
}
