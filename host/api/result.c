#include "api/result.h"

#include "core/choice.h"
#include "io/earlier.h"
#include "io/npy.h"
#include "options/mask_path.h"
#include "options/resolve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT = 1 };

void sl_result_set(sl_result *result, const char *key, json_t *value) {
    if (json_object_set_new(result->record, key, value) != 0)
        sl_fail(result->pool.error, SL_NO_MEMORY, "out of memory while recording %s", key);
}

void sl_result_stamp(sl_result *result, const sl_backend *backend) {
    sl_result_set(result, "format", json_integer(FORMAT));
    sl_result_set(result, "version", json_string(SL_VERSION));
    sl_result_set(result, "tuning", json_string(sl_tuning_hash(result->pool.error).text));
    sl_result_set(result, "device", json_string(backend->device));
    sl_result_set(result, "hardware", sl_json_text(backend->hardware));
    if (backend->recall_engine && !sl_device_is_host(backend))
        sl_result_set(result, "engines", json_string("timed"));
    sl_result_set(result, "warnings", json_array());
    sl_result_note_fallback(result, backend->fallback);
    result->unrecorded = backend->unrecorded;
}

void sl_result_note_launches(sl_result *result, const sl_backend *backend) {
    if (backend->unrecorded > result->unrecorded)
        sl_result_set(result, "direct_launches", sl_json_text(backend->unrecorded_cause.message));
}

void sl_result_note_fallback(sl_result *result, const char *warning) {
    if (!warning)
        return;
    sl_result_set(result, "fallback", sl_json_text(warning));
    sl_warn(&result->monitor, "%s", warning);
}

/* The slices of a volume may all give the same one. */
static void keep_warning(void *user, const char *text) {
    const sl_result *result = user;
    json_t *kept = json_object_get(result->record, "warnings"), *warning = sl_json_text(text);
    bool said = false;
    for (size_t i = 0; i < json_array_size(kept); i++)
        said |= json_equal(json_array_get(kept, i), warning);
    if (!said) {
        json_array_append(kept, warning);
        sl_warn(result->caller, "%s", text);
    }
    json_decref(warning);
}

sl_type sl_choose_precision(sl_result *result, const sl_settings *settings,
                            const sl_backend *backend, bool exact) {
    if ((settings->precision == SL_BF16 || settings->precision == SL_TF32) &&
        backend->fastest != SL_BF16)
        sl_warn(&result->monitor, "%s is for GPUs: the CPU computes in f32",
                sl_choice_name(&result->pool, SL_TYPES, settings->precision));
    if (settings->precision == SL_I16 && backend->fastest != SL_I16)
        sl_warn(&result->monitor,
                "i16 is for CPUs with AVX2 or AVX-512 VNNI: this device computes in f32");
    return sl_precision_for(settings, backend->fastest, exact);
}

void sl_result_add_array(sl_result *result, sl_result_entry entry) {
    result->arrays[result->array_count++] = entry;
}

/* As far as it is known before the scan is read. A job adds the whole path to its result. */
static const char *mask_path(sl_pool *pool, const sl_settings *s, const sl_named_row *policy,
                             const char *data) {
    return policy->row >= 0 && sl_rule_at(policy->row)->reads_file
               ? sl_mask_path(pool, policy->path, (sl_mask_fields){0, s->accel, data})
               : "";
}

static const sl_input_path *side_files(sl_pool *pool, const sl_settings *s, const char *data) {
    const char *paths[] = {s->maps,
                           s->calibration,
                           s->reference,
                           s->noise_scan,
                           s->roi,
                           s->train,
                           mask_path(pool, s, &s->policy, data),
                           mask_path(pool, s, &s->prefix_policy, data),
                           mask_path(pool, s, &s->budget_of, data)};
    const sl_input_path *inputs = NULL;
    for (int i = 0; i < SL_COUNT(paths); i++)
        sl_inputs_add(pool, &inputs, paths[i]);
    return inputs;
}

sl_result *sl_result_new(sl_context *context) {
    sl_result *made = calloc(1, sizeof *made);
    if (!made) {
        sl_fail(&context->error, SL_NO_MEMORY, "out of memory");
        return NULL;
    }
    made->pool.error = &context->error;
    made->caller = &context->monitor;
    made->monitor =
        (sl_monitor){made->caller->progress, made->caller->progress_user, keep_warning, made};
    made->record = sl_json_own(&made->pool, json_object());
    made->inputs = side_files(&made->pool, &context->settings, NULL);
    return made;
}

sl_status sl_result_conclude(sl_result *result) {
    if (result->conclude && result->pool.error->status == SL_OK)
        result->conclude(result, result->rest);
    result->conclude = NULL;
    return result->pool.error->status;
}

sl_status sl_result_seal(sl_result *result) {
    sl_inputs_add(&result->pool, &result->inputs,
                  result->source ? result->source
                                 : sl_json_string_at(result->record, "input.path"));
    result->text = sl_json_dump(&result->pool, result->record);
    return result->pool.error->status;
}

sl_status sl_result_make(sl_context *context, sl_result_maker make, const void *inputs,
                         sl_result **result) {
    sl_error *error = sl_begin(context);
    sl_result *made = sl_result_new(context);
    if (made && made->record && make(context, inputs, made) == SL_OK &&
        sl_result_seal(made) == SL_OK) {
        *result = made;
        return SL_OK;
    }
    sl_result_free(made);
    return error->status;
}

void sl_result_free(sl_result *result) {
    if (result)
        sl_pool_release(&result->pool);
    free(result);
}

const char *sl_result_json(const sl_result *result) {
    return result->text;
}

const char *sl_result_listing(const sl_result *result) {
    return result->listing ? result->listing : "";
}

double sl_result_number(const sl_result *result, const char *path) {
    return sl_json_number_at(result->record, path);
}

const char *sl_result_string(const sl_result *result, const char *path) {
    return sl_json_string_at(result->record, path);
}

const char *sl_result_array_name(const sl_result *result, size_t index) {
    return index < (size_t)result->array_count ? result->arrays[index].name : NULL;
}

const float *sl_result_array(const sl_result *result, const char *name, size_t shape[4]) {
    for (int i = 0; i < result->array_count; i++) {
        if (strcmp(result->arrays[i].name, name) == 0) {
            memcpy(shape, result->arrays[i].shape, sizeof result->arrays[i].shape);
            return result->arrays[i].values;
        }
    }
    return NULL;
}

int sl_result_array_is_complex(const sl_result *result, const char *name) {
    for (int i = 0; i < result->array_count; i++)
        if (strcmp(result->arrays[i].name, name) == 0)
            return result->arrays[i].is_complex;
    return false;
}

sl_status sl_check_output(sl_context *context, const char *folder) {
    return sl_folder_check(sl_begin(context), folder);
}

static sl_status refuse_replacing(sl_error *error, const char *folder, const char *input) {
    SL_REFUSE(error, SL_WRITE_FAILED, "writing to %s would replace the input %s", folder, input);
}

/* As "a|b". */
static const char *names_written(sl_pool *pool, sl_scan_task task, bool volume) {
    if (task != sl_run && task != sl_recon)
        return "result.json|" SL_MASK_NAME;
    return sl_format(pool, "result.json|recon.npy|std.npy|determined.npy|filled.npy|figure.png%s%s",
                     task == sl_run ? "|reference.npy" : "", volume ? "" : "|" SL_MASK_NAME);
}

/* A mask or a reference of ours comes back as it was. sl_result_write makes sure of that. */
static bool comes_back(sl_pool *pool, const sl_settings *s, const char *data, const char *name,
                       const char *path) {
    if (strcmp(name, SL_MASK_NAME) == 0)
        return sl_same_file(path, mask_path(pool, s, &s->policy, data)) && s->mask_base != 1;
    return strcmp(name, "reference.npy") == 0 && sl_same_file(path, s->reference) &&
           sl_is_our_npy(path);
}

sl_status sl_check_task_output(sl_context *context, sl_scan_task task, const char *path,
                               int whole_volume, const char *folder) {
    SL_SCOPED_POOL(pool, sl_begin(context));
    const sl_settings *s = &context->settings;
    const char *data = path ? sl_volume_data_path(&pool, path) : "", **paths = NULL;
    const sl_input_path *inputs = side_files(&pool, s, data);
    int count = 0;
    SL_TRY(sl_folder_check(pool.error, folder));
    if (!sl_is_folder(folder) || access(folder, R_OK) != 0)
        return SL_OK;
    sl_inputs_add(&pool, &inputs, sl_is_folder(data) ? "" : data);
    const char *names = names_written(&pool, task, whole_volume);
    const char *file = basename(data), *dot = strrchr(file, '.');
    const char *volume =
        whole_volume && dot ? sl_format(&pool, "%.*s.h5", (int)(dot - file), file) : "";
    SL_TRY(sl_folder_list(&pool, folder, &paths, &count));
    for (int i = 0; i < count; i++) {
        const char *name = basename(paths[i]);
        const char *input = sl_is_among(names, name) || strcmp(name, volume) == 0
                                ? sl_inputs_find(&pool, inputs, paths[i])
                                : NULL;
        if (input && !comes_back(&pool, s, data, name, paths[i]))
            return refuse_replacing(pool.error, folder, input);
    }
    return pool.error->status;
}

/* Whether the file at `path` says what writing would put there, so that it can stay. */
static bool says_the_same(const sl_result *result, sl_named_bytes file, const char *path) {
    sl_error unread = {0};
    SL_SCOPED_POOL(pool, &unread);
    sl_bytes old = {0};
    sl_mask_file mask;
    if (strcmp(file.name, SL_MASK_NAME) != 0)
        return sl_file_read(&pool, path, file.bytes.size, &old) == SL_OK &&
               sl_same_bytes(old, file.bytes);
    const sl_mask_reading reading = {(int)sl_result_number(result, "candidates")};
    return sl_mask_load(&pool, path, reading, &mask) == SL_OK &&
           sl_same_bytes(sl_mask_text(&pool, mask.lines), file.bytes);
}

/* Takes out of the list the inputs that can stay, and fails if any other would be replaced. */
static sl_status spare_inputs(sl_pool *pool, const sl_result *result, const char *folder,
                              sl_named_bytes *files, int *count) {
    const int all = *count;
    *count = 0;
    for (int i = 0; i < all; i++) {
        const char *path = sl_format(pool, "%s/%s", folder, files[i].name),
                   *input = sl_inputs_find(pool, result->inputs, path);
        if (!input)
            files[(*count)++] = files[i];
        if (input && !says_the_same(result, files[i], path))
            return refuse_replacing(pool->error, folder, input);
    }
    return pool->error->status;
}

/* The earlier result's files that these do not replace. `stale` begins as NULLs. */
static void find_stale(sl_pool *pool, const sl_result *result, const char *folder,
                       const sl_named_bytes *files, int count, const char **stale) {
    const char *names[SL_EARLIER_FILES];
    for (int i = sl_earlier_files(folder, names); i-- > 0;) {
        const char *path = sl_format(pool, "%s/%s", folder, names[i]);
        bool replaced = false;
        for (int j = 0; j < count; j++)
            replaced |= strcmp(files[j].name, names[i]) == 0;
        if (!replaced && !sl_inputs_find(pool, result->inputs, path))
            *stale++ = path;
    }
}

sl_status sl_result_write(sl_context *context, const sl_result *result, const char *folder) {
    SL_SCOPED_POOL(pool, sl_begin(context));
    const char *stale[SL_EARLIER_FILES + 1] = {0};
    sl_named_bytes *files =
        SL_NEW(&pool, sl_named_bytes, SL_RESULT_ARRAYS + 4 + result->file_count);
    int count = 0;
    SL_TRY(pool.error->status);
    for (; count < result->array_count; count++) {
        const sl_result_entry *array = &result->arrays[count];
        files[count].name = sl_format(&pool, "%s.npy", array->name);
        SL_TRY((array->is_complex ? sl_npy_encode_complex : sl_npy_encode)(
            &pool, array->values, array->shape, array->axes, &files[count].bytes));
    }
    for (int i = 0; i < result->file_count; i++)
        files[count++] = result->files[i];
    if (result->volume.bytes.size)
        files[count++] = result->volume;
    if (result->mask.size)
        files[count++] = (sl_named_bytes){SL_MASK_NAME, result->mask};
    if (result->figure.size)
        files[count++] = (sl_named_bytes){"figure.png", result->figure};
    files[count++] = (sl_named_bytes){"result.json",
                                      {(const unsigned char *)result->text, strlen(result->text)}};
    SL_TRY(spare_inputs(&pool, result, folder, files, &count));
    find_stale(&pool, result, folder, files, count, stale);
    return sl_folder_replace(pool.error, folder, files, count, stale);
}
