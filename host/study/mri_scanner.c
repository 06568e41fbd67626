#include "operator/calibration.h"
#include "operator/espirit.h"
#include "operator/mixing.h"
#include "operator/mri.h"
#include "operator/refit.h"
#include "study/scanner.h"

#include <stdlib.h>

enum { FEW_CALIBRATION_LINES = 8, USEFUL_CENTRE = 32 };

/* Maps that fit leave under a hundredth, and a scan that does not fold over has no folded share. */
static const double POOR_FIT = 0.02, MOST_FOLDED = 0.01;

typedef struct {
    sl_scanner base;
    sl_pool *pool;
    sl_coils kspace; /* the whole scan */
    bool measured;
    sl_mixing mixing;
    sl_coils maps; /* of the virtual coils */
} mri_scanner;

/* The scan with zeros in the other lines, times a factor. */
static sl_coils acquired(const mri_scanner *s, sl_pool *pool, const sl_lines *lines,
                         double factor) {
    const sl_coils k = sl_coils_like(pool, s->kspace);
    for (size_t row = 0; k.values && row < k.coils * sl_coil_size(k); row += k.width)
        for (int i = 0; i < lines->count; i++)
            k.values[row + lines->order[i]] =
                (float complex)(factor * s->kspace.values[row + lines->order[i]]);
    return k;
}

/* The same in the prior's units and the virtual coils. */
static sl_coils mixed(const mri_scanner *s, sl_pool *pool, const sl_lines *lines) {
    return sl_mix(pool, &s->mixing, acquired(s, pool, lines, 1 / s->base.units.scale), false);
}

static sl_status measure(sl_scanner *scanner, const sl_lines *lines, float *y) {
    const mri_scanner *s = (mri_scanner *)scanner;
    sl_operator *op = scanner->op;
    SL_SCOPED_POOL(host, op->backend->error);
    const sl_coils k = mixed(s, &host, lines);
    SL_TRY(host.error->status);
    if (scanner->pattern) {
        SL_TRY(sl_mri_select_samples(s->pool, op, scanner->pattern));
    } else {
        op->select(op, lines->order, lines->count);
        SL_TRY(sl_fourier_to_hybrid(host.error, k));
    }
    SL_DO(op->backend, upload, y, k.values, sizeof(float) * op->candidates * op->block);
    return host.error->status;
}

static sl_status copy_operator(const sl_scanner *s, sl_pool *pool, sl_backend *backend,
                               sl_operator **op) {
    return sl_mri_create(pool, backend, ((const mri_scanner *)s)->maps,
                         s->pattern ? SL_MRI_KSPACE : SL_MRI_HYBRID, op);
}

static sl_status refit(const sl_scanner *scanner, sl_pool *pool, const sl_lines *lines,
                       const float *image, sl_scanner **refitted) {
    const mri_scanner *s = (const mri_scanner *)scanner;
    SL_SCOPED_POOL(host, pool->error);
    const sl_coils data = mixed(s, &host, lines);
    bool *taken = SL_NEW(&host, bool, data.width);
    mri_scanner *copy = SL_NEW(pool, mri_scanner, 1);
    SL_TRY(pool->error->status);
    for (int i = 0; i < lines->count; i++)
        taken[lines->order[i]] = true;
    *copy = *s;
    SL_TRY(sl_fourier_to_hybrid(pool->error, data));
    SL_TRY(sl_refit_maps(pool, data, taken, fmax(scanner->noise, SL_LEAST_NOISE),
                         (const float complex *)image, s->maps, &copy->maps));
    *refitted = &copy->base;
    return copy_operator(&copy->base, pool, scanner->op->backend, &copy->base.op);
}

/* The root sum of squares over the scan's own coils. Where the picture is to match a full scan's,
 * the acquired samples replace the model's, which restores what the maps cannot hold. */
static sl_status show(const sl_scanner *scanner, const sl_lines *lines, float *picture,
                      const float *image, bool loose) {
    const mri_scanner *s = (const mri_scanner *)scanner;
    SL_SCOPED_POOL(host, scanner->op->backend->error);
    const size_t pixels = sl_coil_size(s->maps);
    const sl_coils k = sl_mix(&host, &s->mixing, s->maps, true),
                   data = acquired(s, &host, lines, 1 / scanner->units.scale);
    SL_TRY(host.error->status);
    for (size_t first = 0; first < k.coils * pixels; first += pixels)
        for (size_t p = 0; p < pixels; p++)
            k.values[first + p] *= ((const float complex *)image)[p];
    SL_TRY(sl_fourier(host.error, k, false));
    for (size_t i = 0; (s->measured || loose) && i < k.coils * pixels; i++)
        k.values[i] = data.values[i] != 0 ? data.values[i] : k.values[i];
    const float *combined = sl_root_sum_of_squares(&host, k);
    for (size_t p = 0; combined && p < pixels; p++)
        picture[p] = (float)(scanner->units.scale * combined[p]);
    return host.error->status;
}

static float *zero_filled(const sl_scanner *scanner, sl_pool *pool, const sl_lines *lines) {
    SL_SCOPED_POOL(host, pool->error);
    return sl_root_sum_of_squares(pool, acquired((const mri_scanner *)scanner, &host, lines, 1));
}

/* Centred k-space has its energy in the middle. An image, or k-space with its centre in the
 * corners, would otherwise be reconstructed into nonsense without a word. */
static void check_centre(const sl_monitor *monitor, sl_coils kspace) {
    double middle = 0, total = 0;
    for (size_t row = 0; row < (size_t)kspace.coils * kspace.height; row++) {
        const bool near = 8 * abs((int)(row % kspace.height) - kspace.height / 2) <= kspace.height;
        for (int x = 0; x < kspace.width; x++) {
            const double complex value = kspace.values[row * kspace.width + x];
            const double energy = creal(value * conj(value));
            total += energy;
            middle += near && 8 * abs(x - kspace.width / 2) <= kspace.width ? energy : 0;
        }
    }
    if (middle < 0.3 * total)
        sl_warn(monitor,
                "only %.0f%% of the energy is near the middle, so this may not be centred k-space; "
                "for an image, give --kind image",
                100 * middle / total);
}

/* The fully sampled centre, of at most that many columns, whose patches are most. */
static void find_centre(const bool *pattern, sl_coils k, int *rows, int *columns) {
    const int most = *columns;
    int tallest = k.height, best = 0;
    for (int count = 1; count <= most; count++) {
        const int x = sl_central_first(k.width, count) + (count % 2 ? count - 1 : 0);
        int run = 0;
        while (
            run < tallest &&
            pattern[(size_t)(sl_central_first(k.height, run + 1) + (run % 2 ? 0 : run)) * k.width +
                    x])
            run++;
        tallest = run;
        if (SL_MIN(count, USEFUL_CENTRE) * SL_MIN(tallest, USEFUL_CENTRE) >= best) {
            best = SL_MIN(count, USEFUL_CENTRE) * SL_MIN(tallest, USEFUL_CENTRE);
            *rows = tallest;
            *columns = count;
        }
    }
}

/* From the central columns alone, of which the central rows are fully sampled. */
static sl_status calibrate(mri_scanner *s, const sl_scan *scan, const sl_protocol *p,
                           const sl_monitor *monitor, int rows, int columns) {
    SL_SCOPED_POOL(scratch, s->pool->error);
    sl_coils central = sl_coils_only_centre(&scratch, s->kspace, s->kspace.height, columns);
    SL_TRY(scratch.error->status);
    for (size_t i = 0; i < central.coils * sl_coil_size(central); i++)
        central.values[i] = (float complex)(central.values[i] / s->base.units.scale);
    const sl_coils quiet =
        scan->noise.values
            ? scan->noise
            : sl_quiet_samples(&scratch, sl_coils_centre(&scratch, central, rows, columns),
                               columns);
    SL_TRY(sl_mixing_create(s->pool, central, p->whiten ? &quiet : NULL, p->virtual_coils,
                            &s->mixing));
    central = sl_mix(&scratch, &s->mixing, central, false);
    SL_TRY(sl_noise_level(scratch.error, central, rows, columns, &s->base.noise));
    if (scan->maps.values) {
        s->maps = sl_mix(s->pool, &s->mixing, scan->maps, false);
        SL_TRY(scratch.error->status);
        sl_normalise_maps(s->maps);
    } else {
        s->base.carries_phase = true;
        SL_TRY(sl_espirit(s->pool, central, rows, columns, s->base.noise, &s->maps,
                          &s->base.folded_share));
    }
    SL_TRY(sl_maps_misfit(scratch.error, central, rows, columns, s->maps, s->base.noise,
                          &s->base.maps_misfit));
    const double folded = s->base.folded_share, misfit = s->base.maps_misfit;
    s->base.has_poor_maps = folded > MOST_FOLDED || misfit > POOR_FIT;
    if (!s->base.has_poor_maps)
        return SL_OK;
    sl_warn(monitor, "%s; expect artefacts",
            folded > MOST_FOLDED
                ? sl_format(&scratch,
                            "the object folds over in %.0f%% of the image, which one set of coil "
                            "maps cannot explain",
                            100 * folded)
                : sl_format(&scratch,
                            "the coil maps leave %.0f%% of the calibration data unexplained",
                            100 * misfit));
    return SL_OK;
}

sl_status sl_mri_scanner(sl_pool *pool, sl_backend *backend, const sl_prior *prior,
                         const sl_scan *scan, const sl_protocol *p, const sl_monitor *monitor,
                         sl_scanner **scanner) {
    mri_scanner *s = SL_NEW(pool, mri_scanner, 1);
    SL_TRY(pool->error->status);
    *s = (mri_scanner){{.pattern = p->task == SL_TASK_RECON ? scan->pattern : NULL,
                        .measure = measure,
                        copy_operator,
                        show,
                        zero_filled,
                        refit},
                       pool,
                       scan->data,
                       scan->is_kspace && !scan->reference};
    if (scan->is_kspace)
        check_centre(monitor, scan->data);
    else
        SL_TRY(sl_simulate(pool, scan->data, p->simulation, &s->kspace));
    if (scan->reads_every_line)
        sl_warn(monitor, "--prepare paper takes the noise, maps and scale from lines that a real "
                         "scan would not have acquired");
    int rows = s->kspace.height, columns = p->acs;
    if (s->base.pattern)
        find_centre(s->base.pattern, s->kspace, &rows, &columns);
    if (SL_MIN(rows, columns) < 2)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "%s has no fully sampled centre to calibrate on",
                  scan->path);
    if (s->kspace.coils > 1 && !scan->maps.values && SL_MIN(rows, columns) < FEW_CALIBRATION_LINES)
        sl_warn(monitor, "%d calibration lines give poor coil maps; use %d or more",
                SL_MIN(rows, columns), FEW_CALIBRATION_LINES);
    double level = 0;
    SL_TRY(sl_signal_level(pool->error, s->kspace, rows, columns, &level));
    s->base.units.scale = scan->scale > 0 ? scan->scale : level / prior->signal_level;
    SL_TRY(calibrate(s, scan, p, monitor, rows, columns));
    *scanner = &s->base;
    return copy_operator(&s->base, pool, backend, &s->base.op);
}
