/* The scale, the whitening, the noise and the coil maps, from the fully sampled centre. */
#include "modality/mri/espirit.h"
#include "modality/mri/levels.h"
#include "modality/mri/model.h"

typedef struct {
    int rows, columns;
} centre;

/* The fully sampled centre of a pattern, of at most that many columns, whose patches are most. */
static centre find_centre(const sl_measurements *m, sl_coils k, int most) {
    const int useful = SL_TUNED.espirit_region;
    centre found = {k.height, most};
    int tallest = k.height, best = 0;
    for (int count = 1; count <= most; count++) {
        int run = 0;
        while (run < tallest && sl_is_acquired(m, sl_central_newest(k.width, count),
                                               sl_central_newest(k.height, run + 1)))
            run++;
        tallest = run;
        if (SL_MIN(count, useful) * SL_MIN(tallest, useful) >= best) {
            best = SL_MIN(count, useful) * SL_MIN(tallest, useful);
            found = (centre){tallest, count};
        }
    }
    return found;
}

/* `central` has the calibration columns in the prior's units, and zeros elsewhere. */
static sl_status find_maps(sl_mri_model *s, const sl_mri_settings *own, const sl_prescan *prescan,
                           sl_coils central, centre at) {
    SL_SCOPED_POOL(scratch, s->pool->error);
    sl_calibration *c = &s->base;
    const sl_coils quiet =
        prescan->noise_samples.values
            ? prescan->noise_samples
            : sl_quiet_samples(&scratch, sl_coils_centre(&scratch, central, at.rows, at.columns),
                               at.columns);
    SL_TRY(sl_mixing_create(s->pool, central, own->whiten ? &quiet : NULL, own->virtual_coils,
                            &s->mixing));
    central = sl_mix(&scratch, &s->mixing, central, false);
    SL_TRY(sl_noise_level(scratch.error, central, at.rows, at.columns, &c->noise));
    if (prescan->maps.values) {
        s->maps = sl_mix(s->pool, &s->mixing, prescan->maps, false);
        SL_TRY(scratch.error->status);
        sl_normalise_maps(s->maps);
    } else {
        c->carries_phase = true;
        SL_TRY(sl_espirit(s->pool, central, at.rows, at.columns, c->noise, &s->maps,
                          &c->folded_fraction));
    }
    return sl_maps_misfit(scratch.error, central, at.rows, at.columns, s->maps, c->noise,
                          &c->maps_misfit);
}

static void judge_maps(sl_calibration *c, const sl_monitor *monitor) {
    c->is_poor =
        c->folded_fraction > SL_TUNED.most_folded || c->maps_misfit > SL_TUNED.most_maps_misfit;
    if (c->folded_fraction > SL_TUNED.most_folded)
        sl_warn(monitor,
                "the object folds over in %.0f%% of the image, which one set of coil maps cannot "
                "explain; expect artefacts",
                100 * c->folded_fraction);
    else if (c->is_poor)
        sl_warn(monitor,
                "the coil maps leave %.0f%% of the calibration data unexplained; expect artefacts",
                100 * c->maps_misfit);
}

sl_status sl_mri_calibrate(const sl_setup *setup, const sl_prescan *prescan,
                           const sl_measurements *m, sl_calibration **calibration) {
    SL_SCOPED_POOL(scratch, setup->pool->error);
    const sl_geometry *g = &setup->protocol->geometry;
    const sl_mri_settings *own = sl_mri_settings_of(setup->protocol);
    const sl_coils sizes = {NULL, own->coils, g->image.height, g->image.width};
    const int acs = setup->protocol->acs;
    const centre at = g->is_pattern ? find_centre(m, sizes, acs) : (centre){sizes.height, acs};
    const int side = SL_MIN(at.rows, at.columns);
    if (side < 2)
        SL_REFUSE(scratch.error, SL_BAD_INPUT, "%s has no fully sampled centre to calibrate on",
                  prescan->name);
    if (sizes.coils > 1 && !prescan->maps.values && side < SL_TUNED.least_calibration_lines)
        sl_warn(setup->monitor, "%d calibration lines give poor coil maps; use %d or more", side,
                SL_TUNED.least_calibration_lines);
    sl_measurements acs_only = *m;
    SL_TRY(sl_lines_create(&scratch, sizes.width, 0, sizes.width, &acs_only.lines));
    for (int i = 0; i < at.columns; i++)
        sl_lines_take(&acs_only.lines, sl_central_first(sizes.width, at.columns) + i);
    const sl_coils central = sl_acquired_kspace(&scratch, sizes, &acs_only, 1);
    sl_mri_model *s = SL_NEW(setup->pool, sl_mri_model, 1);
    SL_TRY(scratch.error->status);
    double level = 0;
    SL_TRY(sl_signal_level(scratch.error, central, at.rows, at.columns, &level));
    const double scale =
        prescan->units.scale > 0 ? prescan->units.scale : level / setup->prior->signal_level;
    *s = (sl_mri_model){
        {.units = {scale}}, setup->pool, sizes, g->is_pattern, prescan->keeps_samples};
    for (size_t i = 0; i < central.coils * sl_coil_size(central); i++)
        central.values[i] = (float complex)(central.values[i] / scale);
    SL_TRY(find_maps(s, own, prescan, central, at));
    judge_maps(&s->base, setup->monitor);
    *calibration = &s->base;
    return sl_mri_model_finish(s, setup->backend);
}
