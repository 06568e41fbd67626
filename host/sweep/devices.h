/* The devices that a sweep's --device stands for. Without a number, auto and cuda mean every GPU
 * that opens. */
#pragma once

#include "io/json.h"

typedef struct {
    json_t *names; /* one at least */
    bool on_gpu;
    const char *fallback; /* a warning, if a GPU that was meant did not open; or NULL */
    sl_error failure;     /* why the sweep cannot compute, where GPUs were asked for by name */
} sl_devices;

/* `given` lists the option's values, and may be NULL. */
sl_status sl_find_devices(sl_pool *pool, const json_t *given, sl_devices *devices);
