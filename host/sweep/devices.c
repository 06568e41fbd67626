#include "sweep/devices.h"

#include "backend/device.h"
#include "backend/gpu.h"

#include <string.h>

/* Keeps the first failure in `cause`. */
static bool opens(const char *name, sl_error *cause) {
    sl_error own = {0};
    SL_SCOPED_POOL(pool, &own);
    if (sl_device_open(&pool, name, 0, &(sl_backend *){NULL}) != SL_OK)
        sl_fail(cause, own.status, "%s", own.message);
    return own.status == SL_OK;
}

static void add_every_gpu(sl_pool *pool, bool or_cpu, sl_devices *d) {
    sl_error cause = {0};
    const char *opened = "";
    for (int gpu = 0, count = sl_gpu_count(&cause); gpu < count; gpu++) {
        const char *name = sl_format(pool, "cuda:%d", gpu);
        if (!opens(name, &cause))
            continue;
        json_array_append_new(d->names, json_string(name));
        opened = sl_format(pool, "%s%s%s", opened, *opened ? "," : "", name);
    }
    if (!*opened)
        json_array_append_new(d->names, json_string(or_cpu ? "cpu" : "cuda"));
    if (*opened || or_cpu)
        d->fallback = sl_gpu_fallback(pool, &cause, *opened ? opened : "cpu");
    else
        d->failure = cause;
}

static bool is_cpu(const json_t *names, size_t index) {
    return strcmp(sl_json_string_at(json_array_get(names, index), ""), "cpu") == 0;
}

sl_status sl_find_devices(sl_pool *pool, const json_t *given, sl_devices *d) {
    *d = (sl_devices){sl_json_own(pool, json_array())};
    for (size_t i = 0; i < SL_MAX(json_array_size(given), 1); i++) {
        const char *name = given ? json_string_value(json_array_get(given, i)) : "auto";
        if (strcmp(name, "auto") == 0 || strcmp(name, "cuda") == 0) {
            add_every_gpu(pool, strcmp(name, "auto") == 0, d);
            continue;
        }
        json_array_append_new(d->names, json_string(name));
        if (strcmp(name, "cpu") != 0)
            opens(name, &d->failure);
    }
    d->on_gpu = !is_cpu(d->names, 0);
    for (size_t i = 1; i < json_array_size(d->names); i++)
        if (is_cpu(d->names, i) == d->on_gpu)
            sl_fail(pool->error, SL_BAD_SETTING,
                    "--device lists both the CPU and a GPU, whose results differ by rounding");
    return pool->error->status;
}
