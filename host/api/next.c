/* sl_next: one round of a run, on the lines that a scan has so far. */
#include "api/record.h"

static sl_status predict_error(sl_job *job) {
    SL_SCOPED_POOL(pool, job->pool->error);
    sl_posterior posterior;
    sl_estimate e;
    SL_TRY(sl_acquirer_reconstruct(job->acquisition, &posterior));
    SL_TRY(sl_estimate_of(&pool, &posterior, &e));
    SL_TRY(sl_estimate_finish(pool.error, &e));
    sl_result_set(job->result, "trust", sl_prediction_record(&e));
    return pool.error->status;
}

static sl_status name_lines(sl_job *job) {
    sl_acquirer *a = job->acquisition;
    SL_TRY(sl_job_feed(job, job->protocol.given));
    SL_TRY(job->protocol.has_intervals ? predict_error(job) : SL_OK);
    SL_TRY(sl_acquirer_propose(a, sl_acquirer_due(a), &(sl_index_list){0}));
    sl_record_acquisition(job, job->protocol.given.count);
    return SL_OK;
}

sl_status sl_next(sl_context *context, const sl_prior *prior, const sl_scan *scan,
                  sl_result **result) {
    return sl_task_do(context, SL_TASK_NEXT, name_lines, prior, scan, result);
}
