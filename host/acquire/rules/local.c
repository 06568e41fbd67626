/* `local`: the lines that most lower the error under the cloud's localised covariance. */
#include "design/local.h"

#include "acquire/rule.h"

static sl_status prepare(sl_pool *pool, sl_selection *s) {
    const sl_local_settings settings = {s->protocol->selection.taper,
                                        s->calibration->carries_phase ? SL_TUNED.imaginary_weight
                                                                      : 1};
    sl_local *local = NULL;
    SL_TRY(sl_local_create(pool, s->calibration->op, settings, &local));
    s->state = local;
    return SL_OK;
}

static sl_status choose(const sl_selection *s, sl_lines *lines, int added) {
    const sl_protocol *p = s->protocol;
    return sl_local_choose(s->state, s->cloud, p->cloud,
                           sl_assumed_variance(s, p->selection.local_variance), lines, added);
}

static size_t least_bytes(const sl_protocol *p) {
    const sl_geometry *g = &p->geometry;
    const sl_bands bands = {(g->image.height - 1) / SL_TUNED.band_height + 1,
                            2 * SL_MIN(p->coils, SL_TUNED.band_coils),
                            {1, 1, g->image.width, g->image.channels}};
    return p->coils ? sl_local_bytes(bands, g->candidates) : 0;
}

const sl_selection_rule SL_LOCAL = {"local",
                                    choose,
                                    .adapts = true,
                                    .gain_is_energy = true,
                                    .prepare = prepare,
                                    .least_bytes = least_bytes};
