/* sl_recon_folder and sl_describe_folder: one call on each file of a folder, past those that fail.
 */
#include "api/describe.h"
#include "api/result.h"
#include "api/scan.h"

#include <string.h>

typedef struct {
    const sl_prior *prior;
    const char *folder, *out;
} request;

/* The next file would meet these too. */
static bool is_fatal(sl_status status) {
    return status == SL_CANCELLED || status == SL_WRITE_FAILED || status == SL_DEVICE_FAILED;
}

static json_t *failure_record(sl_result *result, const char *path, const char *cause) {
    SL_SCOPED_POOL(pool, result->pool.error);
    const char *problem = strstr(cause, path) ? cause : sl_format(&pool, "%s: %s", path, cause);
    sl_warn(&result->monitor, "%s", problem);
    return json_pack("{so so}", "path", sl_json_text(path), "problem", sl_json_text(problem));
}

static sl_status begin_record(sl_result *result, const char *folder) {
    sl_result_set(result, "folder", sl_json_text(folder));
    sl_result_set(result, "version", json_string(SL_VERSION));
    sl_result_set(result, "total", json_integer(0));
    sl_result_set(result, "failed", json_integer(0));
    sl_result_set(result, "files", json_array());
    return result->pool.error->status;
}

static sl_status add_file(sl_result *result, json_t *file) {
    json_t *total = json_object_get(result->record, "total"),
           *failed = json_object_get(result->record, "failed");
    json_integer_set(total, json_integer_value(total) + 1);
    json_integer_set(failed, json_integer_value(failed) + (sl_json_at(file, "problem") != NULL));
    if (json_array_append_new(json_object_get(result->record, "files"), file) != 0)
        sl_fail(result->pool.error, SL_NO_MEMORY, "out of memory");
    return result->pool.error->status;
}

/* ---- recon ---- */

typedef struct {
    const sl_monitor *monitor;
    const char *name;
} file_monitor;

static void warn_of_file(void *user, const char *text) {
    const file_monitor *at = user;
    sl_warn(at->monitor, "%s: %s", at->name, text);
}

/* Two files of one stem would share their results, which the first gets. */
static sl_status check_stem(sl_pool *pool, json_t *stems, const char *stem, const char *path) {
    const char *earlier = json_string_value(json_object_get(stems, stem));
    if (earlier)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "%s and %s would both be written to %s.h5", earlier,
                  path, stem);
    json_object_set_new_nocheck(stems, stem, json_string_nocheck(path));
    return SL_OK;
}

/* The evaluator's file comes last, and goes beside the folder of the others. */
static sl_status write_apart(sl_context *own, sl_result *volume, const char *out,
                             const char *folder, const sl_input_path *scans) {
    const sl_named_bytes evaluated = volume->volume;
    volume->volume = (sl_named_bytes){0};
    sl_inputs_join(&volume->pool, &volume->inputs, scans);
    SL_TRY(own->error.status);
    SL_TRY(sl_result_write(own, volume, folder));
    return sl_folder_write(&own->error, out, &evaluated, 1);
}

static sl_status recon_file(sl_context *own, const request *r, const char *path, json_t *stems,
                            sl_result *result) {
    SL_SCOPED_POOL(pool, result->pool.error);
    SL_SCOPED_POOL(tried, sl_begin(own));
    const char *stem = sl_file_stem(&pool, path), *folder = sl_format(&pool, "%s/%s", r->out, stem);
    file_monitor at = {&result->monitor, basename(path)};
    sl_result *volume = NULL;
    own->monitor =
        (sl_monitor){result->monitor.progress, result->monitor.progress_user, warn_of_file, &at};
    const bool is_first = check_stem(&tried, stems, stem, path) == SL_OK;
    if (is_first && sl_check_task_output(own, sl_recon, path, true, folder) == SL_OK &&
        sl_whole_volume(own, sl_recon, r->prior, path, &volume) == SL_OK)
        write_apart(own, volume, r->out, folder, result->inputs);
    own->monitor = (sl_monitor){0};
    sl_result_free(volume);
    if (is_fatal(own->error.status))
        SL_REFUSE(pool.error, own->error.status, "%s", own->error.message);
    const char *written = sl_format(&pool, "%s.h5", folder);
    if (own->error.status == SL_OK)
        return add_file(result, json_pack("{so so}", "path", sl_json_text(path), "volume",
                                          sl_json_text(basename(written))));
    SL_TRY(add_file(result, failure_record(result, path, own->error.message)));
    if (is_first && sl_file_exists(written))
        sl_warn(&result->monitor, "%s is still that of an earlier run", written);
    return SL_OK;
}

/* An evaluator's file has its scan's name, so the scans themselves are most at risk. */
static sl_status spare_scans(sl_pool *pool, const request *r, const char **paths, int count,
                             sl_result *result) {
    if (sl_same_file(r->folder, r->out))
        SL_REFUSE(pool->error, SL_WRITE_FAILED,
                  "writing to %s would put the results among the scans: give another --out",
                  r->out);
    sl_inputs_add(&result->pool, &result->inputs, r->folder);
    for (int i = 0; i < count; i++) {
        SL_SCOPED_POOL(one, pool->error);
        const char *input =
            sl_inputs_find(&one, result->inputs,
                           sl_format(&one, "%s/%s.h5", r->out, sl_file_stem(&one, paths[i])));
        if (input)
            SL_REFUSE(pool->error, SL_WRITE_FAILED, "writing to %s would replace the input %s",
                      r->out, input);
    }
    return pool->error->status;
}

static sl_status recon_files(sl_context *context, const void *inputs, sl_result *result) {
    SL_SCOPED_POOL(pool, &context->error);
    const request *r = inputs;
    const char **paths = NULL;
    int count = 0;
    if (SL_GIVEN(context->settings.slice))
        SL_REFUSE(pool.error, SL_BAD_SETTING,
                  "recon of a folder does every slice, so it takes no --slice but all");
    SL_TRY(sl_folder_check(pool.error, r->out));
    SL_TRY(sl_volume_paths(&pool, r->folder, &paths, &count));
    SL_TRY(spare_scans(&pool, r, paths, count, result));
    sl_context *own = SL_NEW(&pool, sl_context, 1); /* for each file's failure and warnings */
    json_t *stems = sl_json_own(&pool, json_object());
    SL_TRY(pool.error->status);
    SL_TRY(begin_record(result, r->folder));
    own->settings = context->settings;
    own->resident = context->resident;
    for (int i = 0; i < count; i++) {
        SL_TRY(sl_progress(&result->monitor, pool.error,
                           sl_format(&pool, "file %d of %d: %s", i + 1, count, paths[i]), 0, 0));
        SL_TRY(recon_file(own, r, paths[i], stems, result));
    }
    return SL_OK;
}

sl_status sl_recon_folder(sl_context *context, const sl_prior *prior, const char *folder,
                          const char *out, sl_result **result) {
    return sl_result_make(context, recon_files, &(request){prior, folder, out}, result);
}

/* ---- info ---- */

static sl_status describe_file(const sl_settings *s, const char *path, sl_result *result) {
    sl_error problem = {0};
    SL_SCOPED_POOL(pool, &problem);
    sl_volume volume;
    sl_scan *scan = NULL;
    if (sl_volume_open(&pool, path, s->kind, s->axes, &volume) == SL_OK)
        sl_scan_prepare(&problem, &volume, (sl_hash){0}, s, &scan);
    add_file(result, scan ? sl_scan_record(scan) : failure_record(result, path, problem.message));
    sl_scan_free(scan);
    return result->pool.error->status;
}

static sl_status describe_files(sl_context *context, const void *folder, sl_result *result) {
    SL_SCOPED_POOL(pool, &context->error);
    const char **paths = NULL;
    int count = 0;
    SL_TRY(sl_volume_paths(&pool, folder, &paths, &count));
    SL_TRY(begin_record(result, folder));
    for (int i = 0; i < count; i++) {
        SL_TRY(sl_progress(&result->monitor, pool.error, "files", i, count));
        SL_TRY(describe_file(&context->settings, paths[i], result));
    }
    return sl_progress(&result->monitor, pool.error, "files", count, count);
}

/* A prior's folder may hold its training images too. One that holds neither is taken for a prior,
 * whose loader says best what is missing. */
static bool holds_scans(const char *folder) {
    sl_error none = {0};
    SL_SCOPED_POOL(pool, &none);
    const char **paths = NULL;
    return !sl_file_exists(sl_format(&pool, "%s/config.json", folder)) &&
           !sl_file_exists(sl_format(&pool, "%s/unet/config.json", folder)) &&
           sl_volume_paths(&pool, folder, &paths, &(int){0}) == SL_OK;
}

sl_status sl_describe_folder(sl_context *context, const char *folder, sl_result **result) {
    if (holds_scans(folder))
        return sl_result_make(context, describe_files, folder, result);
    sl_prior *prior = NULL;
    SL_TRY(sl_prior_load(context, folder, &prior));
    const sl_status status = sl_describe_prior(context, prior, result);
    sl_prior_free(prior);
    return status;
}
