/* sl_next: one round of a run, on the lines that a scan has so far. */
#include "study/task.h"

static sl_status name_lines(const sl_settings *settings, sl_acquisition *a, const sl_scan *scan,
                            sl_result *result) {
    if (a->protocol.rounds)
        SL_TRY(sl_acquisition_round(a));
    sl_record_acquisition(result, a, a->protocol.given.count);
    return SL_OK;
}

sl_status sl_next(sl_context *context, const sl_prior *prior, const sl_scan *scan,
                  sl_result **result) {
    return sl_task_do(context, SL_TASK_NEXT, name_lines, prior, scan, result);
}
