/* The public context, and what every call that works on one shares. */
#pragma once

#include "backend/device.h"
#include "core/monitor.h"
#include "study/settings.h"

struct sl_context {
    sl_error error;
    sl_settings settings;
    sl_monitor monitor;
};

/* Forgets the last call's failure. Every public call that can fail begins here. */
sl_error *sl_begin(sl_context *context);

/* Opens the device that the settings name, with their threads and memory limit. */
sl_status sl_context_device(sl_context *context, sl_pool *pool, sl_backend **backend);
