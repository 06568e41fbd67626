#include "api/task.h"

#include "api/describe.h"
#include "core/choice.h"
#include "options/resolve.h"

static sl_status open_slice(sl_job *job, sl_backend *backend) {
    sl_shared_slice *s = job->shared;
    const sl_protocol *p = &job->protocol;
    if (!s->scanner) {
        const double start = sl_now();
        const sl_monitor log = sl_log_monitor(&s->warnings);
        sl_scanner *scanner = NULL;
        s->warnings = (sl_warning_log){&s->pool};
        s->cache = sl_slice_cache_new(&s->pool);
        SL_TRY(p->modality->open_scanner(&(sl_setup){&s->pool, backend, job->prior, p, &log},
                                         job->scan, &scanner));
        s->scanner = scanner;
        s->seconds = sl_now() - start;
    }
    sl_log_replay(&s->warnings, &job->result->monitor);
    if (p->train && !s->training.images)
        return sl_training_load(&s->pool, p->train, p->geometry.image, job->prior,
                                p->modality->training_image, &s->training);
    return SL_OK;
}

sl_status sl_job_begin(sl_job *job, sl_context *context, sl_task task) {
    sl_pool *pool = job->pool;
    sl_protocol *p = &job->protocol;
    sl_result *result = job->result;
    sl_backend *backend = NULL;
    SL_TRY(sl_protocol_resolve(&(sl_request){pool, job->settings, job->prior, job->scan}, task, p));
    SL_TRY(sl_context_device(context, pool, &backend));
    sl_result_stamp(result, backend);
    p->precision = sl_choose_precision(result, job->settings, backend, p->modality->needs_f32);
    sl_result_set(
        result, "data",
        json_string(sl_choice_name(pool, "measured|simulated|drawn from the prior", p->origin)));
    sl_result_set(result, "input", sl_scan_record(job->scan));
    sl_result_set(result, "prior", sl_prior_record(job->prior));
    sl_result_set(result, "settings", sl_protocol_record(pool, p));
    SL_TRY(pool->error->status);
    SL_TRY(open_slice(job, backend));
    p->training.images = job->shared->training.images;
    p->training.count = job->shared->training.count;
    const sl_acquisition_inputs inputs = {p,
                                          job->shared->scanner->prescan,
                                          backend,
                                          job->prior,
                                          sl_context_networks(context, pool, job->prior),
                                          job->shared->cache,
                                          &result->monitor};
    return sl_acquisition_open(pool, &inputs, &job->acquisition);
}

sl_status sl_job_feed(sl_job *job, sl_index_list lines) {
    const sl_scanner *scanner = job->shared->scanner;
    for (int i = 0; i < lines.count; i++) {
        SL_SCOPED_POOL(scratch, job->pool->error);
        const int line = lines.indices[i];
        SL_TRY(sl_acquisition_feed(job->acquisition, line, scanner->read(scanner, &scratch, line)));
    }
    return SL_OK;
}

sl_status sl_job_acquire(sl_job *job, int rounds) {
    sl_acquisition *a = job->acquisition;
    const sl_history *history = sl_acquisition_history(a);
    sl_index_list lines;
    while (history->lines.count < job->protocol.prefix ||
           (history->rounds < rounds && sl_acquisition_due(a))) {
        SL_TRY(sl_acquisition_propose(a, sl_acquisition_due(a), &lines));
        SL_TRY(sl_job_feed(job, lines));
    }
    return SL_OK;
}

static double staged_seconds(const sl_job *job) {
    double sum = job->shared->seconds;
    for (int stage = 0; stage < SL_STAGE_COUNT; stage++)
        sum += sl_acquisition_history(job->acquisition)->seconds[stage];
    return sum;
}

sl_status sl_job_finish(sl_job *job, sl_job_body body) {
    const double start = sl_now() - staged_seconds(job);
    SL_TRY(body(job));
    json_object_set_new(json_object_get(job->result->record, "seconds"), "total",
                        json_real(round(1e4 * fmax(sl_now() - start, staged_seconds(job))) / 1e4));
    return job->pool->error->status;
}

typedef struct {
    sl_task task;
    sl_job_body body;
    const sl_prior *prior;
    const sl_scan *scan;
} call;

static sl_status work(sl_context *context, const void *inputs, sl_result *result) {
    const call *c = inputs;
    sl_shared_slice shared = {{&context->error}};
    SL_SCOPED_POOL(pool, &context->error);
    sl_job job = {&pool, &context->settings, c->prior, c->scan, &shared, result};
    if (sl_job_begin(&job, context, c->task) == SL_OK)
        sl_job_finish(&job, c->body);
    sl_pool_release(&shared.pool); /* before the device closes */
    return pool.error->status;
}

sl_status sl_task_do(sl_context *context, sl_task task, sl_job_body body, const sl_prior *prior,
                     const sl_scan *scan, sl_result **result) {
    return sl_result_make(context, work, &(call){task, body, prior, scan}, result);
}
