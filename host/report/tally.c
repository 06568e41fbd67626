#include "report/tally.h"

#include "acquire/rule.h"
#include "core/choice.h"
#include "io/numbers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MOST_PROBLEMS = 200, MOST_FACTS = 20 };

#define ADAPTING "prefix|prefix-policy|rounds|cloud|cloud-steps"
#define CHOOSING ADAPTING "|acs|mask-scale|mask-gap|neighbours|tangent|anchors"

static sl_arm name_arm(sl_pool *pool, json_t *point) {
    const char *accel = sl_json_string_at(point, "accel"),
               *budget = sl_json_string_at(point, "budget");
    const char *policy = sl_json_string_at(point, "policy"), *rule = policy, *rest = "",
               *name = NULL;
    const int row = sl_rule_index(policy);
    const bool fixed = row < 0 || !sl_rule_at(row)->adapts;
    json_t *value = NULL;
    json_object_foreach (point, name, value) {
        const char **text = sl_choice_index(CHOOSING, name) >= 0 ? &rule : &rest;
        const bool ignored = fixed && sl_choice_index(ADAPTING, name) >= 0;
        if (!ignored && sl_choice_index("policy|seed|accel|budget", name) < 0)
            *text = sl_format(pool, "%s, %s %s", *text, name, sl_json_string_at(value, ""));
    }
    return (sl_arm){rule,
                    *accel    ? sl_format(pool, "R = %s%s", accel, rest)
                    : *budget ? sl_format(pool, "%s lines%s", budget, rest)
                              : sl_format(pool, "Default budget%s", rest),
                    sl_format(pool, "%s%s", rule, rest), fixed};
}

sl_status sl_tally_create(sl_pool *pool, const json_t *plan, sl_tally *t) {
    const json_t *points = sl_json_at(plan, "points"), *inputs = sl_json_at(plan, "inputs");
    *t = (sl_tally){(int)json_array_size(points)};
    for (size_t i = 0; i < json_array_size(inputs); i++)
        t->units += (long)json_array_size(sl_json_at(json_array_get(inputs, i), "slices"));
    t->arm_of = SL_NEW(pool, int, t->points);
    t->done = SL_NEW(pool, long, t->points);
    t->arms = SL_NEW(pool, sl_arm, t->points);
    t->input_of = SL_NEW(pool, int, t->units);
    t->slice_of = SL_NEW(pool, int, t->units);
    t->cells = SL_NEW(pool, sl_scored, t->units * t->points);
    t->problems = sl_json_own(pool, json_array());
    t->facts = sl_json_own(pool, json_pack("{s{} s{} s{} s{} s{}}", "data", "convention",
                                           "hardware", "fallback", "warnings"));
    SL_TRY(pool->error->status);
    for (int point = 0; point < t->points; point++) {
        const sl_arm arm = name_arm(pool, json_array_get(points, point));
        int *at = &t->arm_of[point];
        while (*at < t->arm_count && (strcmp(t->arms[*at].rule, arm.rule) != 0 ||
                                      strcmp(t->arms[*at].group, arm.group) != 0))
            ++*at;
        t->arms[*at] = arm;
        t->arm_count += *at == t->arm_count;
    }
    return pool->error->status;
}

double sl_cell_accel(const sl_stored_cell *cell) {
    const char *asked = sl_json_string_at(cell->settings, "accel");
    return *asked ? sl_number(asked)
                  : sl_json_number_at(cell->result, "candidates") /
                        sl_json_number_at(cell->result, "line_count");
}

static void count_fact(const sl_tally *t, const char *name, const char *value) {
    json_t *counts = json_object_get(t->facts, name), *count = json_object_get(counts, value);
    if (count || json_object_size(counts) < MOST_FACTS)
        json_object_set_new(counts, value, json_integer(json_integer_value(count) + 1));
}

/* So that warnings of one kind count together. A number stays where it is no measurement: in
 * quotes, in a word such as "1-based", or as an option's value. */
static const char *without_numbers(sl_pool *pool, const char *text) {
    char *general = SL_NEW(pool, char, strlen(text) + 1), *end = general;
    const char *word = text, *previous = "";
    for (; end && *text; end++) {
        const size_t length = isdigit((unsigned char)*text) ? strspn(text, "0123456789.") : 0;
        const bool varies = length && *word != '"' && strncmp(previous, "--", 2) != 0 &&
                            !(text[length] == '-' && isalpha((unsigned char)text[length + 1]));
        if (*text == ' ') {
            previous = word;
            word = text + 1;
        }
        *end = (char)(varies ? 'N' : *text);
        text += varies ? length : 1;
    }
    return general ? general : "";
}

/* A line covers its fraction of the width, which may be several bins or part of one. */
static void add_lines(sl_arm *arm, const json_t *result) {
    const json_t *lines = sl_json_at(result, "lines");
    const double width = SL_LINE_BINS / sl_json_number_at(result, "candidates");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const double left = width * json_number_value(json_array_get(lines, i));
        for (int bin = left >= 0 && left < SL_LINE_BINS ? (int)left : SL_LINE_BINS;
             bin < SL_LINE_BINS && bin < left + width; bin++)
            arm->lines[bin] += fmin(bin + 1, left + width) - fmax(bin, left);
    }
}

void sl_tally_add(sl_tally *t, sl_pool *pool, const sl_stored_cell *cell) {
    sl_arm *arm = &t->arms[t->arm_of[cell->point]];
    const json_t *r = cell->result;
    t->input_of[cell->unit] = cell->input;
    t->slice_of[cell->unit] = cell->slice;
    if (!r) {
        ++*(cell->problem ? &t->failed : &t->missing);
        if ((cell->problem ? t->failed : t->missing) <= MOST_PROBLEMS / 2)
            json_array_append_new(
                t->problems, json_pack("{ss si ss ss ss ss}", "file", cell->path, "slice",
                                       cell->slice, "group", arm->group, "rule", arm->rule, "seed",
                                       sl_json_string_at(cell->settings, "seed"), "status",
                                       cell->problem ? sl_format(pool, "failed: %s", cell->problem)
                                                     : "missing"));
        return;
    }
    sl_scored *scored = &t->cells[cell->unit * t->points + cell->point];
    scored->done = true;
    for (int i = 0; i < SL_SCORE_COUNT; i++)
        scored->scores[i] =
            (float)sl_json_number_at(sl_json_at(r, "metrics"), sl_choice_name(pool, SL_SCORES, i));
    for (int i = 0; i < SL_TIME_COUNT; i++)
        arm->seconds[i] +=
            sl_json_number_at(sl_json_at(r, "seconds"), sl_choice_name(pool, SL_TIMES, i));
    t->done[cell->point]++;
    arm->done++;
    arm->accel += sl_cell_accel(cell);
    add_lines(arm, r);
    count_fact(t, "data", sl_json_string_at(r, "data"));
    count_fact(t, "convention", sl_json_string_at(r, "metrics.convention"));
    count_fact(t, "hardware", sl_json_string_at(r, "hardware"));
    const char *fallback = sl_json_string_at(r, "fallback");
    if (*fallback)
        count_fact(t, "fallback", fallback);
    for (size_t i = 0; i < json_array_size(sl_json_at(r, "warnings")); i++) {
        const char *warning = sl_json_string_at(json_array_get(sl_json_at(r, "warnings"), i), "");
        if (strcmp(warning, fallback) != 0)
            count_fact(t, "warnings", without_numbers(pool, warning));
    }
}
