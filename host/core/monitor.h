/* How long work reports progress and warnings to the caller. */
#pragma once

#include "core/error.h"

typedef struct {
    sl_progress_callback progress;
    void *progress_user;
    sl_warning_callback warning;
    void *warning_user;
} sl_monitor;

/* Fails with SL_CANCELLED if the caller asks to stop. */
sl_status sl_progress(const sl_monitor *monitor, sl_error *error, const char *stage, int done,
                      int total);

void sl_warn(const sl_monitor *monitor, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Seconds on a monotonic clock. */
double sl_now(void);
