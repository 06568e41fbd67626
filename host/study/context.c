#include "study/context.h"

#include "core/home.h"
#include "prior/prior.h"

#include <stdlib.h>

sl_context *sl_context_new(void) {
    sl_context *context = calloc(1, sizeof *context);
    if (context)
        sl_settings_clear(&context->settings);
    return context;
}

void sl_context_free(sl_context *context) {
    free(context);
}

const char *sl_message(const sl_context *context) {
    return context ? context->error.message : "out of memory";
}

sl_error *sl_begin(sl_context *context) {
    context->error = (sl_error){0};
    return &context->error;
}

sl_status sl_set(sl_context *context, const char *name, const char *value) {
    return sl_settings_set(sl_begin(context), &context->settings, name, value);
}

void sl_on_progress(sl_context *context, sl_progress_callback callback, void *user) {
    context->monitor.progress = callback;
    context->monitor.progress_user = user;
}

void sl_on_warning(sl_context *context, sl_warning_callback callback, void *user) {
    context->monitor.warning = callback;
    context->monitor.warning_user = user;
}

sl_status sl_context_device(sl_context *context, sl_pool *pool, sl_backend **backend) {
    const sl_settings *s = &context->settings;
    *backend = context->backend;
    if (*backend)
        return SL_OK;
    SL_TRY(sl_device_open(pool, *s->device ? s->device : "auto", SL_OR(s->threads, 0), backend));
    if (SL_GIVEN(s->memory))
        (*backend)->limit = (size_t)(s->memory * 1e9);
    return SL_OK;
}

sl_context *sl_context_for_many(sl_pool *pool, const sl_context *original) {
    sl_context *many = SL_NEW(pool, sl_context, 1);
    if (!many)
        return NULL;
    *many = (sl_context){.settings = original->settings, original->monitor};
    if (sl_context_device(many, pool, &many->backend) != SL_OK)
        return NULL;
    many->backend->error = &many->error;
    many->shelf = sl_shelf_new(pool);
    return many->shelf ? many : NULL;
}

sl_status sl_prior_load(sl_context *context, const char *folder, sl_prior **prior) {
    SL_SCOPED_POOL(pool, sl_begin(context));
    const bool mri = SL_OR(context->settings.operator_kind, SL_MRI) == SL_MRI;
    const char *shipped = sl_beside_library(&pool, mri ? "weights/mri" : "weights/digits");
    SL_TRY(sl_prior_open(pool.error, folder ? folder : shipped, prior));
    (*prior)->is_shipped = !folder || sl_same_file(folder, shipped);
    return SL_OK;
}
