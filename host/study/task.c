#include "study/task.h"

#include "study/describe.h"

typedef struct {
    sl_task task;
    sl_task_body body;
    const sl_prior *prior;
    const sl_scan *scan;
} request;

static sl_status work(sl_context *context, const void *inputs, sl_result *result) {
    SL_SCOPED_POOL(pool, &context->error);
    const request *r = inputs;
    const sl_settings *s = &context->settings;
    const double start = sl_now();
    sl_acquisition a = {&pool, &result->monitor, .problem.prior = r->prior};
    sl_protocol *p = &a.protocol;
    SL_TRY(sl_protocol_resolve(&pool, r->task, s, r->prior, r->scan, p));
    SL_TRY(sl_context_device(context, &pool, &a.problem.backend));
    a.problem.shelf = context->shelf ? context->shelf : sl_shelf_new(&pool);
    sl_result_stamp(result, a.problem.backend);
    /* CT and rows are fitted far more closely than bf16 resolves. */
    p->precision = sl_choose_precision(result, s, a.problem.backend,
                                       p->operator_kind == SL_MRI ? SL_BF16 : SL_F32);
    sl_result_set(result, "data", json_string(r->scan->is_kspace ? "measured" : "simulated"));
    sl_result_set(result, "input", sl_scan_record(r->scan));
    sl_result_set(result, "prior", sl_prior_record(r->prior));
    sl_result_set(result, "settings", sl_protocol_record(&pool, p));
    SL_TRY(pool.error->status);
    SL_TRY(sl_acquisition_start(&a, r->scan));
    SL_TRY(r->body(s, &a, r->scan, result));
    json_object_set_new(json_object_get(result->record, "seconds"), "total",
                        json_real(round(1e4 * (sl_now() - start)) / 1e4));
    return pool.error->status;
}

sl_status sl_task_do(sl_context *context, sl_task task, sl_task_body body, const sl_prior *prior,
                     const sl_scan *scan, sl_result **result) {
    return sl_result_make(context, work, &(request){task, body, prior, scan}, result);
}
