/* Finding the GPUs, and telling a machine without any from one whose GPU does not work. */
#pragma once

#include "backend/backend.h"

/* NULL on failure. */
const sl_gpu_module *sl_gpu_load(sl_error *error);

/* The cards that this process sees, whether or not they open. With none, the error says why. */
int sl_gpu_count(sl_error *error);

/* The warning for work that goes to the device `instead` because of that failure. NULL if there was
 * none, or if nothing suggests that this machine or job has a GPU. */
const char *sl_gpu_fallback(sl_pool *pool, const sl_error *cause, const char *instead);
