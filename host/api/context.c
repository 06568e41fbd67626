#include "api/context.h"

#include "api/engines.h"
#include "api/rules.h"
#include "backend/gpu.h"
#include "core/home.h"
#include "io/numbers.h"
#include "options/resolve.h"
#include "options/table.h"
#include "prior/prior.h"

#include <stdlib.h>
#include <string.h>

sl_context *sl_context_new(void) {
    sl_context *context = calloc(1, sizeof *context);
    if (!context || !(context->given = json_object())) {
        free(context);
        return NULL;
    }
    sl_settings_clear(&context->settings);
    return context;
}

void sl_context_free(sl_context *context) {
    if (!context)
        return;
    sl_pool_release(&context->held);
    sl_forget_rules(context);
    json_decref(context->given);
    free(context);
}

const char *sl_message(const sl_context *context) {
    return context ? context->error.message : "out of memory";
}

sl_error *sl_begin_setting(sl_context *context) {
    context->error = (sl_error){0};
    sl_resident_set((sl_resident_limit){0});
    return &context->error;
}

static bool works_on_cpu(const sl_context *context) {
    const char *name = context->settings.device;
    if (context->backend)
        return sl_device_is_host(context->backend);
    return *name && strcmp(name, "auto") != 0 ? strcmp(name, "cpu") == 0
                                              : sl_gpu_count(&(sl_error){0}) == 0;
}

sl_error *sl_begin(sl_context *context) {
    sl_error *error = sl_begin_setting(context);
    if (context->resident.limit && works_on_cpu(context))
        sl_resident_set(context->resident);
    return error;
}

static size_t memory_limit(const sl_settings *s) {
    return SL_GIVEN(s->memory) ? (size_t)(s->memory * 1e9) : 0;
}

/* A device that is held keeps the limit that it was opened with. */
static void note_memory(sl_context *context) {
    if (!context->backend)
        context->resident.limit = memory_limit(&context->settings);
    if (SL_GIVEN(context->settings.memory))
        context->resident.exempt = sl_resident_of_caller();
}

sl_status sl_set(sl_context *context, const char *name, const char *value) {
    SL_TRY(sl_context_apply(context, sl_begin_setting(context), &context->settings, name, value));
    if (strcmp(name, "memory") == 0)
        note_memory(context);
    if (!value)
        json_object_del(context->given, name);
    else if (json_object_set_new(context->given, name,
                                 json_pack("[o]", json_string_nocheck(value))))
        SL_REFUSE(&context->error, SL_NO_MEMORY, "out of memory");
    return SL_OK;
}

static bool is_listed(const json_t *list, const char *value) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *other = json_string_value(json_array_get(list, i));
        if (strcmp(other, value) == 0 || sl_number(other) == sl_number(value))
            return true;
    }
    return false;
}

sl_status sl_vary(sl_context *context, const char *name, const char *values) {
    if (!values || !sl_setting_varies(name))
        return sl_set(context, name, values);
    SL_SCOPED_POOL(pool, sl_begin_setting(context));
    json_t *list = sl_json_own(&pool, json_array());
    sl_settings *trial = SL_NEW(&pool, sl_settings, 1);
    const bool of_slices = strcmp(name, "slice") == 0;
    const char *first = NULL;
    SL_TRY(pool.error->status);
    for (const char *at = values; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        at += strspn(at, " ");
        int length = (int)strcspn(at, ",");
        while (length > 0 && at[length - 1] == ' ')
            length--;
        const char *value = sl_format(&pool, "%.*s", length, at);
        sl_slice_range range;
        SL_TRY(of_slices ? sl_slice_range_parse(pool.error, value, &range)
                         : sl_context_apply(context, pool.error, trial, name, value));
        if (!first)
            first = of_slices ? sl_format(&pool, "%d", range.first) : value;
        if (!is_listed(list, value) || strcmp(name, "device") == 0)
            json_array_append_new(list, json_string_nocheck(value));
    }
    SL_TRY(sl_set(context, name, first));
    json_object_set(context->given, name, list);
    return SL_OK;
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
    if (context->backend) {
        *backend = context->backend;
        return SL_OK;
    }
    SL_TRY(sl_device_open(pool, *s->device ? s->device : "auto", SL_OR(s->threads, 0), backend));
    if (SL_GIVEN(s->memory))
        SL_DO(*backend, set_memory, memory_limit(s));
    if (s->engines == SL_ENGINES_TIMED)
        sl_time_engines(*backend);
    sl_resident_set(sl_device_is_host(*backend) ? context->resident : (sl_resident_limit){0});
    return SL_OK;
}

sl_context *sl_context_for_many(sl_pool *pool, const sl_context *original, const sl_prior *prior,
                                const char *device) {
    sl_context *many = SL_NEW(pool, sl_context, 1);
    if (!many)
        return NULL;
    *many =
        (sl_context){.settings = original->settings,
                     original->monitor,
                     .cached_prior = prior,
                     .resident = {memory_limit(&original->settings), original->resident.exempt}};
    if (device)
        sl_settings_set(pool->error, &many->settings, "device", device);
    sl_backend *backend;
    if (sl_context_device(many, pool, &backend) != SL_OK)
        return NULL;
    many->backend = backend;
    many->backend->error = &many->error;
    many->networks = sl_network_cache_new(pool);
    many->designs = sl_json_own(pool, json_object());
    return many->designs ? many : NULL;
}

sl_network_cache *sl_context_networks(const sl_context *context, sl_pool *pool,
                                      const sl_prior *prior) {
    const sl_prior *cached = context->cached_prior;
    return cached && (cached == prior || cached->larger == prior) ? context->networks
                                                                  : sl_network_cache_new(pool);
}

static void free_prior(void *prior) {
    sl_prior_free(prior);
}

sl_status sl_hold_device(sl_context *context, sl_prior *prior) {
    sl_pool *held = &context->held;
    sl_backend *backend;
    context->backend = NULL;
    context->cached_prior = NULL;
    sl_pool_release(held);
    context->resident.limit = memory_limit(&context->settings);
    held->error = sl_begin(context);
    if (!prior)
        return SL_OK;
    prior->holders++;
    sl_own(held, free_prior, prior);
    SL_TRY(sl_context_device(context, held, &backend));
    context->networks = sl_network_cache_new(held);
    SL_TRY(held->error->status);
    context->backend = backend;
    context->cached_prior = prior;
    return SL_OK;
}

sl_status sl_prior_load(sl_context *context, const char *folder, sl_prior **prior) {
    SL_SCOPED_POOL(pool, sl_begin(context));
    const sl_modality *modality = sl_modality_of(&context->settings);
    const char *shipped = sl_beside_library(&pool, modality->prior),
               *larger =
                   modality->larger_prior ? sl_beside_library(&pool, modality->larger_prior) : NULL;
    sl_prior *opened = NULL;
    SL_TRY(sl_prior_open(pool.error, folder ? folder : shipped, &opened));
    opened->is_shipped =
        !folder || sl_same_file(folder, shipped) || (larger && sl_same_file(folder, larger));
    if (!folder && larger && sl_prior_open(pool.error, larger, &opened->larger) != SL_OK) {
        sl_prior_free(opened);
        return pool.error->status;
    }
    *prior = opened;
    return SL_OK;
}
