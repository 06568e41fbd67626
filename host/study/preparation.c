#include "study/preparation.h"

#include "study/library.h"

#include <string.h>

const char *sl_preparation_key(sl_pool *pool, const sl_protocol *p) {
    const sl_simulation s = p->simulation;
    return sl_format(pool, "%d %d %d %d %d %a %llu", p->acs, p->whiten, p->virtual_coils,
                     p->beam.bins, s.coils, s.noise,
                     (unsigned long long)(s.coils || s.noise > 0 ? s.seed : 0));
}

static void keep_warning(void *warnings, const char *text) {
    json_array_append_new(warnings, json_string_nocheck(text));
}

sl_status sl_prepare(sl_preparation *r, const sl_problem *problem, const sl_scan *scan,
                     const sl_protocol *p, const sl_monitor *monitor) {
    if (!r->scanner) {
        const double start = sl_now();
        sl_scanner *scanner = NULL;
        r->warnings = sl_json_own(&r->pool, json_array());
        SL_TRY((p->operator_kind == SL_MRI ? sl_mri_scanner : sl_image_scanner)(
            &r->pool, problem->backend, problem->prior, scan, p,
            &(sl_monitor){.warning = keep_warning, r->warnings}, &scanner));
        r->scanner = scanner;
        r->seconds = sl_now() - start;
    }
    for (size_t i = 0; i < json_array_size(r->warnings); i++)
        sl_warn(monitor, "%s", json_string_value(json_array_get(r->warnings, i)));
    if (p->train && !r->library.images)
        return sl_library_load(&r->pool, p, problem->prior, r->scanner->op->image, &r->library);
    return SL_OK;
}

sl_status sl_prepared_cloud(sl_preparation *r, const sl_problem *problem, const sl_drawing *d,
                            const sl_lines *lines, float *cloud, double *saved_seconds) {
    SL_SCOPED_POOL(scratch, r->pool.error);
    const size_t count = d->count * sl_size(problem->image);
    const sl_bytes mask = sl_mask_text(&scratch, (sl_index_list){lines->order, lines->count});
    SL_TRY(scratch.error->status);
    const char *key = sl_format(
        &scratch, "%d %d %a %d %llu %d %s", d->sampler.kind, d->sampler.steps, d->sampler.guidance,
        d->count, (unsigned long long)d->noise.seed, problem->precision, (const char *)mask.data);
    for (const sl_kept_cloud *kept = r->clouds; kept; kept = kept->older) {
        if (strcmp(kept->key, key) != 0)
            continue;
        const sl_evaluations cost = sl_drawing_cost(&d->sampler, d->count);
        d->evaluations->forward += cost.forward;
        d->evaluations->vjp += cost.vjp;
        *saved_seconds += kept->seconds;
        SL_DO(problem->backend, upload, cloud, kept->host_samples, count * sizeof *cloud);
        return scratch.error->status;
    }
    const double start = sl_now();
    SL_TRY(sl_draw(problem, d, cloud));
    const sl_kept_cloud drawn = {
        sl_format(&r->pool, "%s", key),
        sl_to_host(&r->pool, problem->backend, cloud, count, sizeof *cloud), sl_now() - start,
        r->clouds};
    sl_kept_cloud *kept = SL_NEW(&r->pool, sl_kept_cloud, 1);
    SL_TRY(scratch.error->status);
    *kept = drawn;
    r->clouds = kept;
    return SL_OK;
}
