#include "study/task.h"

#include "core/choice.h"
#include "study/describe.h"

typedef struct {
    sl_task task;
    sl_task_body body;
    const sl_prior *prior;
    const sl_scan *scan;
} request;

sl_status sl_task_start(sl_pool *pool, sl_context *context, sl_task task, const sl_prior *prior,
                        const sl_scan *scan, sl_preparation *preparation, sl_acquisition *a,
                        sl_result *result) {
    const sl_settings *s = &context->settings;
    *a = (sl_acquisition){pool, &result->monitor, .problem.prior = prior,
                          .preparation = preparation};
    sl_protocol *p = &a->protocol;
    SL_TRY(sl_protocol_resolve(pool, task, s, prior, scan, p));
    SL_TRY(sl_context_device(context, pool, &a->problem.backend));
    a->problem.shelf = sl_context_shelf(context, pool, prior);
    sl_result_stamp(result, a->problem.backend);
    p->precision = sl_choose_precision(result, s, a->problem.backend, p->exact);
    sl_result_set(
        result, "data",
        json_string(sl_choice_name(pool, "measured|simulated|drawn from the prior", p->origin)));
    sl_result_set(result, "input", sl_scan_record(scan));
    sl_result_set(result, "prior", sl_prior_record(prior));
    sl_result_set(result, "settings", sl_protocol_record(pool, p));
    SL_TRY(pool->error->status);
    return sl_acquisition_start(a, scan);
}

static double staged_seconds(const sl_acquisition *a) {
    double sum = 0;
    for (int stage = 0; stage < SL_STAGE_COUNT; stage++)
        sum += a->seconds[stage];
    return sum;
}

sl_status sl_task_finish(const sl_settings *settings, sl_task_body body, sl_acquisition *a,
                         const sl_scan *scan, sl_result *result) {
    const double start = sl_now() - staged_seconds(a);
    SL_TRY(body(settings, a, scan, result));
    json_object_set_new(json_object_get(result->record, "seconds"), "total",
                        json_real(round(1e4 * fmax(sl_now() - start, staged_seconds(a))) / 1e4));
    return a->pool->error->status;
}

static sl_status work(sl_context *context, const void *inputs, sl_result *result) {
    const request *r = inputs;
    sl_preparation preparation = {{&context->error}};
    SL_SCOPED_POOL(pool, &context->error);
    sl_acquisition a;
    if (sl_task_start(&pool, context, r->task, r->prior, r->scan, &preparation, &a, result) ==
        SL_OK)
        sl_task_finish(&context->settings, r->body, &a, r->scan, result);
    sl_pool_release(&preparation.pool); /* before the device closes */
    return pool.error->status;
}

sl_status sl_task_do(sl_context *context, sl_task task, sl_task_body body, const sl_prior *prior,
                     const sl_scan *scan, sl_result **result) {
    return sl_result_make(context, work, &(request){task, body, prior, scan}, result);
}
