#include "api/saved.h"

#include "acquire/solver.h"
#include "core/choice.h"

#include <string.h>

/* The samples' mean, and then the samples, in host memory. NULL on failure. */
static const float *mean_and_samples(sl_pool *pool, const sl_posterior *posterior) {
    sl_backend *backend = posterior->problem.backend;
    const int count = posterior->protocol->samples;
    const size_t size = sl_size(posterior->problem.image);
    const float *mean = sl_sample_mean(pool, backend, posterior->samples, count, size);
    float *images = mean ? SL_NEW(pool, float, (1 + count) * size) : NULL;
    if (!images)
        return NULL;
    SL_DO(backend, download, images + size, posterior->samples, count * size * sizeof *images);
    SL_DO(backend, download, images, mean, size * sizeof *images);
    return images;
}

sl_status sl_add_saved_arrays(sl_result *result, const sl_posterior *posterior) {
    SL_SCOPED_POOL(pool, result->pool.error);
    const sl_protocol *p = posterior->protocol;
    const sl_calibration *c = posterior->calibration;
    const size_t height = p->geometry.picture.height, width = p->geometry.picture.width;
    const bool asked = memchr(p->saves, true, sizeof p->saves);
    if (asked && !p->has_image)
        sl_warn(&result->monitor, "--solver %s has no complex image, so --save writes nothing",
                p->solver->name);
    if (!asked || !p->has_image)
        return SL_OK;
    const float *images = mean_and_samples(&pool, posterior);
    sl_coils parts[SL_SAVE_COUNT], all;
    SL_TRY(pool.error->status);
    SL_TRY(c->separate(c, &pool, images, 1 + p->samples, &parts[SL_SAVE_MAPS], &all));
    parts[SL_SAVE_COMPLEX] = (sl_coils){all.values, 1, all.height, all.width};
    parts[SL_SAVE_SAMPLES] =
        (sl_coils){all.values + sl_coil_size(all), p->samples, all.height, all.width};
    json_t *saved = json_object();
    for (int i = 0; i < SL_SAVE_COUNT; i++) {
        if (!p->saves[i])
            continue;
        const char *name = sl_choice_name(&result->pool, SL_SAVED, i);
        const float *values =
            (float *)sl_coils_resized(&result->pool, parts[i], (int)height, (int)width).values;
        sl_result_add_array(
            result,
            i == SL_SAVE_COMPLEX
                ? (sl_result_entry){name, values, {height, 2 * width}, 2, true}
                : (sl_result_entry){name, values, {parts[i].coils, height, 2 * width}, 3, true});
        json_object_set_new(saved, name, json_true());
    }
    sl_result_set(result, "saved", saved);
    return pool.error->status;
}
