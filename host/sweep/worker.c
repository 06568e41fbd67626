#include "sweep/worker.h"

#include "api/scan.h"
#include "api/task.h"
#include "io/store.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    sl_pool pool;
    const sl_entry *entry;
    const char *name, *folder;
    sl_job job;
} cell;

typedef struct {
    sl_queue *queue;
    const sl_sweep_plan *plan;
    sl_context *context;           /* its own */
    sl_pool retired;               /* scans and shared slices that a waiting cell may still use */
    cell *waiting[SL_MAX_SAMPLES]; /* for their final samples, which they draw as one batch */
    int waiting_count, waiting_samples;
    int *order; /* of the points */
} worker;

static bool is_fatal(sl_status status) {
    return status == SL_CANCELLED || status == SL_WRITE_FAILED || status == SL_DEVICE_FAILED;
}

static void keep_chosen_files(sl_result *result, int keep) {
    if (keep != SL_KEEP_ALL)
        result->array_count = keep == SL_KEEP_FIGURE; /* the first is recon */
    if (keep == SL_KEEP_RECORD)
        result->figure.size = 0;
}

/* Stores the cell, or the failure that the context holds, and frees it. */
static sl_status close_cell(worker *w, cell *c) {
    sl_error *error = &w->context->error;
    if (error->status == SL_OK && c->job.result && sl_result_seal(c->job.result) == SL_OK) {
        keep_chosen_files(c->job.result, SL_OR(w->context->settings.keep, SL_KEEP_FIGURE));
        if (sl_result_write(w->context, c->job.result, c->folder) == SL_OK)
            remove(sl_format(&c->pool, "%s/failure.json", c->folder));
    }
    const sl_error outcome = *error;
    if (outcome.status != SL_OK && !is_fatal(outcome.status))
        sl_store_write(
            sl_begin(w->context), c->folder, "failure.json",
            sl_json_own(&c->pool, json_pack("{so}", "problem", sl_json_text(outcome.message))));
    if (error->status == SL_OK)
        sl_queue_finish(w->queue, c->name, c->entry->operations,
                        outcome.status ? outcome.message : NULL);
    sl_result_free(c->job.result);
    sl_pool_release(&c->pool);
    free(c);
    return error->status;
}

static sl_status finish_cell(worker *w, cell *c) {
    if (w->context->error.status == SL_OK)
        sl_job_finish(&c->job, sl_job_reconstruct);
    return close_cell(w, c);
}

static sl_status draw_waiting(worker *w) {
    sl_error *error = &w->context->error;
    sl_acquisition *all[SL_MAX_SAMPLES];
    for (int i = 0; i < w->waiting_count; i++)
        all[i] = w->waiting[i]->job.acquisition;
    if (w->waiting_count && error->status == SL_OK)
        sl_acquisitions_draw(all, w->waiting_count, w->queue->index->batch);
    const sl_error drawn = *error;
    for (int i = 0; i < w->waiting_count; i++) {
        if (error->status == SL_OK)
            *error = drawn;
        finish_cell(w, w->waiting[i]);
    }
    w->waiting_count = w->waiting_samples = 0;
    sl_pool_release(&w->retired);
    return error->status;
}

static sl_status join_batch(worker *w, cell *c) {
    const int samples = c->job.protocol.samples, batch = w->queue->index->batch;
    if (w->waiting_count &&
        (w->waiting_samples + samples > batch ||
         !sl_acquisitions_fit(c->job.acquisition, w->waiting[0]->job.acquisition)))
        draw_waiting(w);
    w->waiting[w->waiting_count++] = c;
    w->waiting_samples += samples;
    return w->waiting_samples + samples > batch ? draw_waiting(w) : w->context->error.status;
}

/* `unread` holds the failure, if the scan could not be read. */
static sl_status run_cell(worker *w, int input, int slice, int point, const sl_scan *scan,
                          const sl_error *unread, sl_shared_slice *shared) {
    sl_error *error = &w->context->error;
    cell *c = malloc(sizeof *c);
    if (!c)
        SL_REFUSE(error, SL_NO_MEMORY, "out of memory");
    *c = (cell){{error},
                &w->queue->index->inputs[input].entries[point],
                .job = {&c->pool, &w->context->settings, w->plan->prior, scan, shared}};
    c->name = sl_cell_name(&c->pool, w->plan, &w->plan->inputs[input], slice, point);
    c->folder = sl_store_cell(&c->pool, w->plan->folder, c->entry->key.text, slice);
    if (sl_cell_is_stored(w->plan, c->entry, slice)) /* by another point, input or shard */
        return close_cell(w, c);
    if (unread->status != SL_OK)
        *error = *unread;
    if (unread->status != SL_OK || !(c->job.result = sl_result_new(w->context)))
        return close_cell(w, c);
    sl_point_apply(w->plan, point, &w->context->settings);
    if (sl_job_begin(&c->job, w->context, SL_TASK_RUN) == SL_OK && c->entry->joins_batch &&
        sl_job_acquire(&c->job, c->job.protocol.rounds) == SL_OK)
        sl_acquisition_refit(c->job.acquisition);
    return c->entry->joins_batch && error->status == SL_OK ? join_batch(w, c) : finish_cell(w, c);
}

static int by_cache_key(const void *left, const void *right, void *entries) {
    const int a = *(const int *)left, b = *(const int *)right;
    const int order =
        strcmp(((sl_entry *)entries)[a].cache_key, ((sl_entry *)entries)[b].cache_key);
    return order ? order : a - b;
}

static void free_scan(void *scan) {
    sl_scan_free(scan);
}

static void free_shared(void *shared) {
    sl_pool_release(&((sl_shared_slice *)shared)->pool);
    free(shared);
}

static void retire(worker *w, void (*release)(void *), void *thing) {
    if (w->waiting_count)
        sl_own(&w->retired, release, thing);
    else
        release(thing);
}

static sl_status run_slice(worker *w, int input, int position) {
    const sl_input *file = &w->plan->inputs[input];
    const sl_indexed *indexed = &w->queue->index->inputs[input];
    sl_settings *s = &w->context->settings;
    sl_error *error = &w->context->error, unread = {0};
    SL_SCOPED_POOL(reading, &unread);
    sl_volume volume;
    sl_scan *scan = NULL;
    const int slice = s->slice = sl_input_slice(file, position);
    if (sl_volume_open(&reading, file->path, s->kind, s->axes, &volume) == SL_OK)
        sl_scan_prepare(&unread, &volume, indexed->hash, s, &scan);
    if (scan && strcmp(sl_file_stamp(error, volume.data_path).text, indexed->stamp.text) != 0)
        sl_fail(&unread, SL_BAD_INPUT, "%s changed during the sweep", file->path);
    sl_pool_release(&reading);
    int count = 0;
    for (int point = 0; point < w->plan->point_count; point++)
        if (sl_queue_wants(w->queue, input, position, point))
            w->order[count++] = point;
    qsort_r(w->order, count, sizeof *w->order, by_cache_key, indexed->entries);
    for (int i = 0; i < count && error->status == SL_OK;) {
        const char *key = indexed->entries[w->order[i]].cache_key;
        sl_shared_slice *shared = calloc(1, sizeof *shared);
        if (!shared) {
            sl_fail(error, SL_NO_MEMORY, "out of memory");
            break;
        }
        shared->pool.error = error;
        for (; i < count && error->status == SL_OK &&
               strcmp(indexed->entries[w->order[i]].cache_key, key) == 0;
             i++)
            run_cell(w, input, slice, w->order[i], scan, &unread, shared);
        retire(w, free_shared, shared);
    }
    retire(w, free_scan, scan);
    return error->status;
}

void sl_work(sl_queue *queue, const char *device, const char *fallback) {
    sl_error opening = {0};
    SL_SCOPED_POOL(pool, &opening);
    const sl_sweep_plan *plan = queue->index->plan;
    worker w = {queue, plan, sl_context_for_many(&pool, plan->context, plan->prior, device),
                .order = SL_NEW(&pool, int, plan->point_count)};
    if (opening.status != SL_OK) {
        sl_queue_stop(queue, &opening);
        return;
    }
    w.context->backend->fallback = fallback;
    w.context->monitor = sl_queue_monitor(queue);
    w.retired.error = &w.context->error;
    for (int input = 0, position = 0;
         w.context->error.status == SL_OK && sl_queue_take(queue, &input, &position);)
        run_slice(&w, input, position);
    if (draw_waiting(&w) != SL_OK)
        sl_queue_stop(queue, &w.context->error);
}
