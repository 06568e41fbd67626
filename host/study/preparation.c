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

sl_status sl_prepare(sl_preparation *prepared, const sl_problem *problem, const sl_scan *scan,
                     const sl_protocol *p, const sl_monitor *monitor) {
    if (!prepared->scanner) {
        const double start = sl_now();
        sl_scanner *scanner = NULL;
        prepared->warnings = sl_json_own(&prepared->pool, json_array());
        SL_TRY((p->operator_kind == SL_MRI ? sl_mri_scanner : sl_image_scanner)(
            &prepared->pool, problem->backend, problem->prior, scan, p,
            &(sl_monitor){.warning = keep_warning, prepared->warnings}, &scanner));
        prepared->scanner = scanner;
        prepared->seconds = sl_now() - start;
    }
    for (size_t i = 0; i < json_array_size(prepared->warnings); i++)
        sl_warn(monitor, "%s", json_string_value(json_array_get(prepared->warnings, i)));
    if (p->train && !prepared->library.images)
        return sl_library_load(&prepared->pool, p, problem->prior, prepared->scanner->op->image,
                               &prepared->library);
    return SL_OK;
}

sl_status sl_prepared_cloud(sl_preparation *prepared, const sl_problem *problem,
                            const sl_drawing *drawing, const sl_lines *lines, float *cloud,
                            double *saved_seconds) {
    SL_SCOPED_POOL(scratch, prepared->pool.error);
    const size_t count = drawing->count * sl_size(problem->image);
    const sl_bytes mask = sl_mask_text(&scratch, (sl_index_list){lines->order, lines->count});
    SL_TRY(scratch.error->status);
    const char *key = sl_format(&scratch, "%d %d %a %d %llu %d %s", drawing->sampler.kind,
                                drawing->sampler.steps, drawing->sampler.guidance, drawing->count,
                                (unsigned long long)drawing->noise.seed, problem->precision,
                                (const char *)mask.data);
    for (const sl_kept_cloud *kept = prepared->clouds; kept; kept = kept->older) {
        if (strcmp(kept->key, key) != 0)
            continue;
        const sl_evaluations cost = sl_drawing_cost(&drawing->sampler, drawing->count);
        drawing->evaluations->forward += cost.forward;
        drawing->evaluations->vjp += cost.vjp;
        *saved_seconds += kept->seconds;
        SL_DO(problem->backend, upload, cloud, kept->host_samples, count * sizeof *cloud);
        return scratch.error->status;
    }
    const double start = sl_now();
    SL_TRY(sl_draw(problem, drawing, cloud));
    const sl_kept_cloud drawn = {
        sl_format(&prepared->pool, "%s", key),
        sl_to_host(&prepared->pool, problem->backend, cloud, count, sizeof *cloud),
        sl_now() - start, prepared->clouds};
    sl_kept_cloud *kept = SL_NEW(&prepared->pool, sl_kept_cloud, 1);
    SL_TRY(scratch.error->status);
    *kept = drawn;
    prepared->clouds = kept;
    return SL_OK;
}
