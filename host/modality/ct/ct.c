/* The modality `ct`: a line is a parallel projection at one angle. */
#include "io/numbers.h"
#include "modality/ct/operator.h"
#include "modality/image.h"

typedef struct {
    sl_image_settings base;
    sl_beam beam;
} ct_settings;

static sl_beam beam_of(const sl_protocol *p) {
    return ((const ct_settings *)p->own)->beam;
}

static sl_status make_operator(sl_pool *pool, sl_backend *backend, const sl_protocol *p,
                               sl_operator **op) {
    return sl_ct_create(pool, backend, p->geometry.image, beam_of(p), op);
}

static sl_status resolve_geometry(const sl_request *r, sl_protocol *p) {
    const sl_settings *s = r->settings;
    const int side = SL_MAX(p->geometry.image.height, p->geometry.image.width);
    double *degrees = NULL;
    int listed = 0;
    SL_TRY(sl_numbers(r->pool, s->angles, "--angles", SL_BAD_SETTING, &degrees, &listed));
    const bool even = listed <= 1;
    const double count = !*s->angles ? side : even ? degrees[0] : listed;
    if (count < 2 || count > SL_MAX_ANGLES || count != floor(count))
        SL_WRONG_SETTING(r, "--angles takes a count from 2 to %d, or a list of that many degrees",
                         SL_MAX_ANGLES);
    if (even)
        degrees = SL_NEW(r->pool, double, (size_t)count);
    ct_settings *own = SL_NEW(r->pool, ct_settings, 1);
    SL_TRY(r->pool->error->status);
    for (int j = 0; even && j < (int)count; j++)
        degrees[j] = 180 * j / count;
    *own = (ct_settings){{make_operator}, {degrees, (int)count, SL_OR(s->bins, side)}};
    return sl_image_resolve(r, p, &own->base, own->beam.count, own->beam.bins);
}

static sl_defaults defaults(const sl_request *r, const sl_protocol *p) {
    const bool paper = p->preset == SL_PRESET_PAPER;
    return sl_image_defaults(r, p, SL_TUNED.ct_budget,
                             (sl_defaults){.tangent = SL_TUNED.ct_tangent,
                                           .prefix_rule = "uniform",
                                           .trained_prefix_rule = paper ? "guided" : "uniform",
                                           .counts = SL_TUNED.ct_counts,
                                           .cloud_sampler = SL_TUNED.ct_cloud_sampler,
                                           .final_sampler = SL_TUNED.ct_final_sampler,
                                           .ddpm_steps = SL_TUNED.ct_ddpm_steps});
}

static sl_status resolve_prefix(const sl_request *r, sl_protocol *p) {
    p->prefix = (int)lround(p->budget * SL_TUNED.ct_prefix);
    return SL_OK;
}

static void record(const sl_protocol *p, json_t *settings) {
    const sl_beam beam = beam_of(p);
    json_t *angles = json_array();
    for (int j = 0; j < beam.count; j++)
        json_array_append_new(angles, json_real(beam.degrees[j]));
    json_object_update_new(settings, json_pack("{so si}", "angles", angles, "bins", beam.bins));
    sl_image_record(p, settings);
}

/* An angle is drawn as its central ray. */
static void mark_line(sl_mask_picture picture, const sl_protocol *p, const sl_measurements *m,
                      int line, unsigned char mark) {
    const int radius = SL_MIN(picture.height, picture.width) / 2 - 2;
    const double angle = beam_of(p).degrees[line] * SL_PI / 180;
    for (int t = -radius; t <= radius; t++)
        sl_mark(picture, picture.height / 2 + (int)lround(t * cos(angle)),
                picture.width / 2 + (int)lround(t * sin(angle)), 2, 2, mark);
}

const sl_modality SL_CT = {.name = "ct",
                           .lines = "angles",
                           .prior = "weights/digits",
                           .options = "angles|bins",
                           .needs_f32 = true,
                           .resolve_geometry = resolve_geometry,
                           .defaults = defaults,
                           .resolve_prefix = resolve_prefix,
                           .record = record,
                           .open_scanner = sl_image_scanner,
                           .calibrate = sl_image_calibrate,
                           .training_image = sl_image_for_training,
                           .mark_line = mark_line};
