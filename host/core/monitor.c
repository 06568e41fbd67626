#include "core/monitor.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

sl_status sl_progress(const sl_monitor *monitor, sl_error *error, const char *stage, int done,
                      int total) {
    if (monitor && monitor->progress &&
        monitor->progress(monitor->progress_user, stage, done, total))
        SL_REFUSE(error, SL_CANCELLED, "cancelled during %s", total ? stage : "the work");
    return error->status;
}

void sl_warn(const sl_monitor *monitor, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (monitor && monitor->warning)
        monitor->warning(monitor->warning_user, text);
}

double sl_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
