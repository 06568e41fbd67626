/* A slice's score is its mean over the seeds. A group takes only the slices that all its arms have
 * finished, so that a partial sweep compares like with like. */
#include "report/summary.h"

#include "core/choice.h"
#include "core/random.h"
#include "core/statistics.h"

#include <string.h>

enum { RESAMPLES = 10000 };

typedef struct {
    sl_pool *pool;
    const sl_tally *t;
    const char *name;
    long *units, count; /* the slices that count */
} group;

static bool in_group(const group *g, int arm) {
    return strcmp(g->t->arms[arm].group, g->name) == 0;
}

/* A point with no result at all is left out, or one that always fails would empty its group. */
static void find_common_slices(group *g) {
    const sl_tally *t = g->t;
    for (long unit = 0; unit < t->units; unit++) {
        int live = 0, done = 0;
        for (int point = 0; point < t->points; point++) {
            const bool counts = t->done[point] && in_group(g, t->arm_of[point]);
            live += counts;
            done += counts && t->cells[unit * t->points + point].done;
        }
        if (live && done == live)
            g->units[g->count++] = unit;
    }
}

/* By slice. NULL on failure. */
static double *scores_of(sl_pool *pool, const group *g, int arm, int score) {
    const sl_tally *t = g->t;
    double *values = SL_NEW(pool, double, g->count), seeds = 0;
    for (int point = 0; values && point < t->points; point++) {
        if (t->arm_of[point] != arm || !t->done[point])
            continue;
        seeds++;
        for (long i = 0; i < g->count; i++)
            values[i] += t->cells[g->units[i] * t->points + point].scores[score];
    }
    for (long i = 0; values && i < g->count; i++)
        values[i] /= seeds;
    return values;
}

static double mean_of(const double *values, long count) {
    double sum = 0;
    for (long i = 0; values && i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static json_t *score_record(const group *g, int arm, int score) {
    SL_SCOPED_POOL(pool, g->pool->error);
    const double *values = scores_of(&pool, g, arm, score), mean = mean_of(values, g->count);
    double squares = 0;
    for (long i = 0; values && i < g->count; i++)
        squares += pow(values[i] - mean, 2);
    return json_pack("{so so}", "mean", sl_json_number(mean), "sd",
                     sl_json_number(g->count > 1 ? sqrt(squares / (double)(g->count - 1)) : NAN));
}

static bool begins_volume(const group *g, long i) {
    return i == 0 || g->t->input_of[g->units[i]] != g->t->input_of[g->units[i - 1]];
}

/* Slices of a volume are alike, so the percentile bootstrap resamples whole volumes. */
static json_t *gain_record(const group *g, int arm, int rival) {
    SL_SCOPED_POOL(pool, g->pool->error);
    const double *ours = scores_of(&pool, g, arm, SL_SCORE_PSNR),
                 *theirs = scores_of(&pool, g, rival, SL_SCORE_PSNR);
    double *sums = SL_NEW(&pool, double, g->count), *sizes = SL_NEW(&pool, double, g->count),
           wins = 0;
    float *means = SL_NEW(&pool, float, RESAMPLES);
    if (!means)
        return NULL;
    uint32_t volumes = 0;
    for (long i = 0; i < g->count; i++) {
        volumes += begins_volume(g, i);
        sums[volumes - 1] += ours[i] - theirs[i];
        sizes[volumes - 1]++;
        wins += ours[i] > theirs[i];
    }
#pragma omp parallel for if (volumes > 100)
    for (int r = 0; r < RESAMPLES; r++) {
        double sum = 0, size = 0;
        uint32_t bits[4];
        for (uint32_t v = 0; v < volumes; v++) {
            if (v % 4 == 0)
                sl_random_bits(bits, (sl_noise){.sample = r}, v / 4);
            const uint64_t drawn = (uint64_t)bits[v % 4] * volumes >> 32;
            sum += sums[drawn];
            size += sizes[drawn];
        }
        means[r] = (float)(volumes > 1 ? sum / size : NAN);
    }
    return json_pack("{so so so so}", "mean",
                     sl_json_number(mean_of(ours, g->count) - mean_of(theirs, g->count)), "low",
                     sl_json_number(sl_quantile(means, RESAMPLES, 0.025)), "high",
                     sl_json_number(sl_quantile(means, RESAMPLES, 0.975)), "wins",
                     sl_json_number(wins / (double)g->count));
}

static json_t *arm_record(const group *g, int index, int best_fixed) {
    const sl_arm *arm = &g->t->arms[index];
    const double done = (double)arm->done;
    json_t *seconds = json_object(), *lines = json_array();
    for (int i = 0; i < SL_TIME_COUNT; i++)
        json_object_set_new(seconds, sl_choice_name(g->pool, SL_TIMES, i),
                            sl_json_number(arm->seconds[i] / done));
    for (int i = 0; arm->done && i < SL_LINE_BINS; i++)
        json_array_append_new(lines, sl_json_number(round(100 * arm->lines[i] / done) / 100));
    json_t *record =
        json_pack("{ss ss sb sI so}", "rule", arm->rule, "series", arm->series, "fixed", arm->fixed,
                  "cells", (json_int_t)arm->done, "accel", sl_json_number(arm->accel / done));
    for (int i = 0; i < SL_SCORE_COUNT; i++)
        json_object_set_new(record, sl_choice_name(g->pool, SL_SCORES, i),
                            score_record(g, index, i));
    json_object_update_new(
        record,
        json_pack("{so? so so}", "gain",
                  best_fixed >= 0 && best_fixed != index ? gain_record(g, index, best_fixed) : NULL,
                  "seconds", seconds, "lines", lines));
    return record;
}

static json_t *group_record(sl_error *error, const sl_tally *t, const char *name) {
    SL_SCOPED_POOL(pool, error);
    group g = {&pool, t, name, SL_NEW(&pool, long, t->units)};
    if (!g.units)
        return NULL;
    find_common_slices(&g);
    int best_fixed = -1, volumes = 0;
    double best = -INFINITY;
    for (int arm = 0; arm < t->arm_count; arm++) {
        const double psnr = in_group(&g, arm) && t->arms[arm].fixed
                                ? mean_of(scores_of(&pool, &g, arm, SL_SCORE_PSNR), g.count)
                                : NAN;
        best_fixed = psnr > best ? arm : best_fixed;
        best = fmax(best, psnr);
    }
    for (long i = 0; i < g.count; i++)
        volumes += begins_volume(&g, i);
    json_t *arms = json_array();
    for (int arm = 0; arm < t->arm_count; arm++)
        if (in_group(&g, arm))
            json_array_append_new(arms, arm_record(&g, arm, best_fixed));
    return json_pack("{ss sI si ss? so}", "name", name, "slices", (json_int_t)g.count, "volumes",
                     volumes, "best_fixed", best_fixed < 0 ? NULL : t->arms[best_fixed].rule,
                     "arms", arms);
}

/* The best, median and worst cell of one arm: the first with a result, from the middle group on. */
static json_t *cases_record(sl_pool *pool, const char *folder, const json_t *plan,
                            const sl_tally *t, const char *middle) {
    int arm = -1;
    for (int a = 0; a < 2 * t->arm_count && arm < 0; a++)
        if (t->arms[a % t->arm_count].done &&
            (a >= t->arm_count || strcmp(t->arms[a].group, middle) == 0))
            arm = a % t->arm_count;
    const long cells = t->units * t->points;
    float *sorted = SL_NEW(pool, float, arm < 0 ? 0 : t->arms[arm].done);
    size_t count = 0;
    for (long i = 0; sorted && i < cells; i++)
        if (t->cells[i].done && t->arm_of[i % t->points] == arm &&
            !isnan(t->cells[i].scores[SL_SCORE_PSNR]))
            sorted[count++] = t->cells[i].scores[SL_SCORE_PSNR];
    json_t *cases = json_array();
    if (count)
        sl_quantile(sorted, count, 0);
    for (int rank = 0; count && rank < 3; rank++) {
        const float psnr = sorted[(count - 1) * (2 - rank) / 2];
        long i = 0;
        while (!t->cells[i].done || t->arm_of[i % t->points] != arm ||
               t->cells[i].scores[SL_SCORE_PSNR] != psnr)
            i++;
        const json_t *input =
            json_array_get(sl_json_at(plan, "inputs"), t->input_of[i / t->points]);
        const int slice = t->slice_of[i / t->points], point = (int)(i % t->points);
        const char *cell = sl_cell_folder(pool, folder, input, point, slice);
        json_array_append_new(
            cases,
            json_pack("{ss ss ss ss si ss sf ss}", "rank",
                      sl_choice_name(pool, "Best|Median|Worst", rank), "group", t->arms[arm].group,
                      "rule", t->arms[arm].rule, "file", sl_json_string_at(input, "path"), "slice",
                      slice, "seed",
                      sl_json_string_at(json_array_get(sl_json_at(plan, "points"), point), "seed"),
                      "psnr", (double)psnr, "cell", cell ? cell + strlen(folder) + 1 : ""));
    }
    return cases;
}

json_t *sl_summarise(sl_pool *pool, const char *folder, const json_t *plan, const sl_tally *t) {
    json_t *groups = json_array(), *seen = sl_json_own(pool, json_object());
    for (const sl_arm *arm = t->arms; arm < t->arms + t->arm_count; arm++) {
        if (!json_object_get(seen, arm->group))
            json_array_append_new(groups, group_record(pool->error, t, arm->group));
        json_object_set_new(seen, arm->group, json_true());
    }
    const json_int_t total = t->units * t->points;
    const char *middle =
        sl_json_string_at(json_array_get(groups, json_array_size(groups) / 2), "name");
    json_t *summary =
        json_pack("{si ss ss ss s{sI sI sI sI} so so sO}", "format", 1, "version",
                  sl_json_string_at(plan, "version"), "command", sl_json_string_at(plan, "command"),
                  "directory", sl_json_string_at(plan, "directory"), "cells", "total", total,
                  "done", total - t->failed - t->missing, "failed", (json_int_t)t->failed,
                  "missing", (json_int_t)t->missing, "groups", groups, "cases",
                  cases_record(pool, folder, plan, t, middle), "problems", t->problems);
    json_object_update(summary, t->facts);
    return summary;
}
