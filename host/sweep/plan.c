#include "sweep/plan.h"

#include "core/choice.h"
#include "io/numbers.h"
#include "io/quote.h"
#include "io/store.h"
#include "options/resolve.h"
#include "options/table.h"
#include "scan/volume.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_POINTS = 10000, MOST_CELLS = 20000000 };

static sl_status list_points(sl_pool *pool, sl_sweep_plan *plan) {
    plan->points = sl_json_own(pool, json_pack("[{}]"));
    const sl_setting *s = NULL;
    for (size_t i = 0; (s = sl_setting_at(i)); i++) {
        const json_t *values = json_object_get(plan->context->given, s->name),
                     *before = plan->points;
        const size_t count = json_array_size(values);
        const bool always = sl_choice_index("accel|budget|policy|seed|solver", s->name) >= 0;
        if (count < (always ? 1 : 2) || sl_choice_index("slice|device", s->name) >= 0)
            continue;
        if (json_array_size(before) * count > MOST_POINTS)
            SL_REFUSE(pool->error, SL_BAD_SETTING, "the lists make more than %d combinations",
                      MOST_POINTS);
        plan->points = sl_json_own(pool, json_array());
        for (size_t n = 0; n < json_array_size(before) * count; n++) {
            json_t *point = json_copy(json_array_get(before, n / count));
            json_object_set(point, s->name, json_array_get(values, n % count));
            json_array_append_new(plan->points, point);
        }
    }
    plan->point_count = (int)json_array_size(plan->points);
    return pool->error->status;
}

void sl_point_apply(const sl_sweep_plan *plan, int point, sl_settings *settings) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_array_get(plan->points, point), name, value)
        sl_settings_set(&(sl_error){0}, settings, name, json_string_value(value));
}

const char *sl_cell_name(sl_pool *pool, const sl_sweep_plan *plan, const sl_input *input, int slice,
                         int point) {
    const char *text =
                   slice < 0 ? input->path : sl_format(pool, "%s, slice %d", input->path, slice),
               *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_array_get(plan->points, point), name, value)
        text = sl_format(pool, "%s, %s %s", text, name, json_string_value(value));
    return text;
}

/* With the policy and the seed filled in, which every row of a report has. */
static json_t *points_record(const sl_sweep_plan *plan) {
    json_t *points = json_array(), *value = NULL;
    const char *name = NULL;
    for (int i = 0; i < plan->point_count; i++) {
        const char *preset = sl_json_string_at(json_array_get(plan->points, i), "preset");
        const char *policy = sl_preset_policy(*preset ? sl_choice_index(SL_PRESETS, preset)
                                                      : plan->context->settings.preset);
        json_t *point = json_pack("{ss ss}", "policy", policy, "seed", "0");
        json_object_foreach (json_array_get(plan->points, i), name, value)
            json_object_set_new(point, name, sl_json_text(json_string_value(value)));
        json_array_append_new(points, point);
    }
    return points;
}

static const char *as_operand(sl_pool *pool, const char *path) {
    return sl_quote_shell(pool, *path == '-' ? sl_format(pool, "./%s", path) : path);
}

static sl_status write_command(sl_pool *pool, const char *const *paths, size_t count,
                               sl_sweep_plan *plan) {
    char *text = NULL;
    size_t size = 0;
    FILE *line = open_memstream(&text, &size);
    if (!line)
        SL_REFUSE(pool->error, SL_NO_MEMORY, "out of memory");
    fputs("sweep", line);
    for (size_t i = 0; i < count; i++)
        fprintf(line, " %s", as_operand(pool, paths[i]));
    const sl_setting *s = NULL;
    for (size_t i = 0; (s = sl_setting_at(i)); i++) {
        const json_t *values = json_object_get(plan->context->given, s->name);
        if (!values || sl_choice_index("dry-run|shard|slurm|sbatch", s->name) >= 0)
            continue;
        fprintf(line, " --%s", s->name);
        for (size_t n = 0; n < json_array_size(values); n++) {
            const char *value = json_string_value(json_array_get(values, n));
            fprintf(line, "%s%s", n ? "," : *value == '-' ? "=" : " ", sl_quote_shell(pool, value));
        }
    }
    if (!plan->prior->is_shipped)
        fprintf(line, " --prior %s", as_operand(pool, plan->prior->folder));
    fprintf(line, " --out %s", as_operand(pool, plan->folder));
    fclose(line);
    plan->command = text;
    sl_own(pool, free, text);
    return pool->error->status;
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const sl_input *)a)->path, ((const sl_input *)b)->path);
}

/* In the order of their names, each once. */
static sl_status list_inputs(sl_pool *pool, const char *const *paths, size_t count,
                             sl_sweep_plan *plan) {
    const char ***found = SL_NEW(pool, const char **, count);
    int *counts = SL_NEW(pool, int, count), total = 0;
    SL_TRY(pool->error->status);
    for (size_t i = 0; i < count; i++) {
        SL_TRY(sl_volume_paths(pool, paths[i], &found[i], &counts[i]));
        total += counts[i];
    }
    sl_input *inputs = plan->inputs = SL_NEW(pool, sl_input, total), *next = inputs;
    SL_TRY(pool->error->status);
    for (size_t i = 0; i < count; i++)
        for (int n = 0; n < counts[i]; n++)
            next++->path = found[i][n];
    qsort(inputs, total, sizeof *inputs, by_path);
    for (int i = 0; i < total; i++)
        if (i == 0 || by_path(&inputs[i], &inputs[plan->input_count - 1]) != 0)
            inputs[plan->input_count++] = inputs[i];
    return SL_OK;
}

/* Returns whether the values lie in a file that an earlier input named too, as a BART pair's do. */
static bool inspect(sl_pool *pool, const sl_sweep_plan *plan, const char *grid, json_t *seen,
                    sl_input *input) {
    sl_error problem = {0};
    SL_SCOPED_POOL(file, &problem);
    const sl_settings *s = &plan->context->settings;
    const json_t *chosen = json_object_get(plan->context->given, "slice");
    sl_volume volume;
    if (sl_volume_open(&file, input->path, s->kind, s->axes, &volume) != SL_OK) {
        input->problem = sl_format(pool, "%s", problem.message);
        input->slices = 1;
        return false;
    }
    input->id =
        sl_text_hash(pool->error, sl_format(&file, "%s %s", grid,
                                            sl_file_stamp(pool->error, volume.data_path).text));
    input->slices = chosen ? (int)json_array_size(chosen) : volume.slices;
    int *slice = chosen ? SL_NEW(pool, int, input->slices) : NULL;
    for (int i = 0; slice && i < input->slices; i++)
        slice[i] = (int)sl_number(json_string_value(json_array_get(chosen, i)));
    input->slice = slice;
    char *real = realpath(volume.data_path, NULL);
    const bool again = real && json_object_get(seen, real);
    json_object_set_new_nocheck(seen, real, json_true());
    free(real);
    return again;
}

/* Shards agree on it, wherever and however each one computes. */
static sl_hash grid_hash(sl_pool *pool, const sl_sweep_plan *plan) {
    const char *text = sl_format(pool, "%s %s", plan->engine, plan->prior->hash.text);
    const sl_setting *s = NULL;
    for (size_t i = 0; (s = sl_setting_at(i)); i++) {
        const json_t *values = json_object_get(plan->context->given, s->name);
        if (sl_choice_index("dry-run|shard|slurm|sbatch|device|threads|memory|keep", s->name) >= 0)
            continue;
        for (size_t n = 0; n < json_array_size(values); n++)
            text = sl_format(pool, "%s %s=%s", sl_text_hash(pool->error, text).text, s->name,
                             json_string_value(json_array_get(values, n)));
    }
    return sl_text_hash(pool->error, text);
}

static json_t *input_record(const sl_input *input) {
    json_t *slices = json_array();
    for (int i = 0; i < input->slices; i++)
        json_array_append_new(slices, json_integer(sl_input_slice(input, i)));
    return json_pack("{so so so}", "path", sl_json_text(input->path), "slices", slices,
                     input->problem ? "problem" : "id",
                     sl_json_text(input->problem ? input->problem : input->id.text));
}

sl_status sl_plan_sweep(sl_pool *pool, const sl_context *context, const sl_prior *prior,
                        const char *const *paths, size_t count, const char *folder,
                        sl_sweep_plan *plan) {
    *plan =
        (sl_sweep_plan){context, prior, folder,
                        sl_format(pool, "%s-%.16s", SL_VERSION, sl_tuning_hash(pool->error).text)};
    if (count == 0)
        SL_REFUSE(pool->error, SL_BAD_SETTING, "a sweep needs a file or a folder");
    SL_TRY(list_points(pool, plan));
    SL_TRY(list_inputs(pool, paths, count, plan));
    SL_TRY(write_command(pool, paths, count, plan));
    const sl_hash grid = grid_hash(pool, plan);
    json_t *inputs = sl_json_own(pool, json_array()), *seen = sl_json_own(pool, json_object());
    const int listed = plan->input_count;
    plan->input_count = 0;
    for (int i = 0; i < listed; i++) {
        sl_input input = {plan->inputs[i].path, .first_cell = plan->cells};
        SL_TRY(sl_progress(&context->monitor, pool->error, "inputs", i, listed));
        if (inspect(pool, plan, grid.text, seen, &input))
            continue;
        plan->cells += (long)input.slices * plan->point_count;
        if (plan->cells > MOST_CELLS)
            SL_REFUSE(pool->error, SL_BAD_SETTING, "the sweep has more than %d cells", MOST_CELLS);
        plan->inputs[plan->input_count++] = input;
        json_array_append_new(inputs, input_record(&input));
    }
    char *directory = getcwd(NULL, 0);
    plan->record = sl_json_own(
        pool, json_pack("{si ss ss so so ss so sO}", "format", SL_STORE_FORMAT, "version",
                        SL_VERSION, "engine", plan->engine, "command",
                        sl_json_text(sl_format(pool, "sightline %s", plan->command)), "directory",
                        sl_json_text(directory ? directory : "."), "prior", prior->hash.text,
                        "points", points_record(plan), "inputs", inputs));
    free(directory);
    return pool->error->status;
}
