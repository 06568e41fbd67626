#include "core/monitor.h"

#include <time.h>

sl_status sl_progress(const sl_monitor *monitor, sl_error *error, const char *stage, int done,
                      int total) {
    if (monitor && monitor->progress &&
        monitor->progress(monitor->progress_user, stage, done, total))
        SL_REFUSE(error, SL_CANCELLED, "cancelled during %s", stage);
    return error->status;
}

double sl_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
