#include "study/settings.h"

#include "core/choice.h"
#include "core/portable.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* WIDE is a whole number too large for an int, kept in a double. */
typedef enum { WHOLE, WIDE, REAL, CHOICE, DEVICE, AXES } value_type;

typedef struct {
    sl_setting about;
    value_type type;
    size_t offset;
    double low, high;
} entry;

#define AT(field) offsetof(sl_settings, field)
enum { RUN = SL_FOR_RUN, DRAW = RUN | SL_FOR_SAMPLE, WORK = DRAW | SL_FOR_VERIFY };

static const entry TABLE[] = {
    {{"accel", "R", "take floor(width / R) lines (default 6)", RUN}, REAL, AT(accel), 1, 1e4},
    {{"budget", "M", "take exactly M lines", RUN}, WHOLE, AT(budget), 1, SL_MAX_SIDE},
    {{"preset", SL_PRESETS, "defaults for the options below (default fast)", RUN},
     CHOICE,
     AT(preset)},
    {{"policy", SL_POLICIES, "how lines are chosen (default local; logdet for paper)", RUN},
     CHOICE,
     AT(policy)},
    {{"acs", "N", "central calibration lines", RUN}, WHOLE, AT(acs), 2, SL_MAX_SIDE},
    {{"prefix", "N", "lines taken before the first cloud, the ACS included", RUN},
     WHOLE,
     AT(prefix),
     1,
     SL_MAX_SIDE},
    {{"prefix-policy", SL_MASKS, "the mask of the prefix (default poisson)", RUN},
     CHOICE,
     AT(prefix_policy)},
    {{"mask-scale", "S", "width of poisson and gaussian, over half the width (default 0.25)", RUN},
     REAL,
     AT(mask_scale),
     1e-3,
     100},
    {{"mask-gap", "N", "least distance between poisson's lines (default 2)", RUN},
     WHOLE,
     AT(mask_gap),
     1,
     64},
    {{"rounds", "N", "rounds of choice, each with a new cloud", RUN},
     WHOLE,
     AT(rounds),
     1,
     SL_MAX_SIDE},
    {{"cloud", "K", "samples in a cloud (default 8)", RUN}, WHOLE, AT(cloud), 2, SL_MAX_SAMPLES},
    {{"cloud-steps", "N", "noise levels for a cloud", RUN}, WHOLE, AT(cloud_steps), 2, 10000},
    {{"sampler", "dps|forward", "the solver", RUN}, CHOICE, AT(sampler)},
    {{"guidance", "G", "the weight of the data in DPS (default 1)", RUN},
     REAL,
     AT(guidance),
     0,
     1e9},
    {{"samples", "K", "samples to draw; run averages them", DRAW},
     WHOLE,
     AT(samples),
     1,
     SL_MAX_SAMPLES},
    {{"steps", "N", "noise levels for those samples", DRAW}, WHOLE, AT(steps), 2, 10000},
    {{"height", "N", "rows of a sample (default: the prior's own)", SL_FOR_SAMPLE},
     WHOLE,
     AT(height),
     SL_MIN_SIDE,
     SL_MAX_SIDE},
    {{"width", "N", "columns of a sample (default: the prior's own)", SL_FOR_SAMPLE},
     WHOLE,
     AT(width),
     SL_MIN_SIDE,
     SL_MAX_SIDE},
    {{"operator", "mri", "the kind of measurement", RUN}, CHOICE, AT(operator_kind)},
    {{"coils", "N", "coils simulated for an image (default 8)", RUN},
     WHOLE,
     AT(coils),
     1,
     SL_MAX_COILS},
    {{"noise", "S", "noise simulated for an image, over its 99th percentile (default 0.01)", RUN},
     REAL,
     AT(noise),
     0,
     10},
    {{"slice", "N", "the slice of a volume, from 0 (default: the middle one)", SL_FOR_SCAN},
     WHOLE,
     AT(slice),
     0,
     1e9},
    {{"kind", "kspace|image", "what the file holds (default: complex is k-space)", SL_FOR_SCAN},
     CHOICE,
     AT(kind)},
    {{"axes", "LETTERS", "the array's axes, from s(lice) c(oil) r(eadout) p(hase), as in rpc",
      SL_FOR_SCAN},
     AXES,
     AT(axes)},
    {{"tolerance", "T", "largest error over largest value (default 5e-6)", SL_FOR_VERIFY},
     REAL,
     AT(tolerance),
     0,
     1},
    {{"seed", "N", "the seed of all noise and masks (default 0)", DRAW},
     WIDE,
     AT(seed),
     0,
     9007199254740991.0},
    {{"device", "auto|cpu|cuda[:N]", "where to compute (default auto)", WORK}, DEVICE, AT(device)},
    {{"precision", SL_PRECISIONS, "of the network on a GPU (default auto); verify uses f32", WORK},
     CHOICE,
     AT(precision)},
    {{"threads", "N", "CPU threads (default: every core allowed)", WORK},
     WHOLE,
     AT(threads),
     1,
     1024},
    {{"memory", "GB", "limit on the device's memory; samples are drawn in batches to fit", WORK},
     REAL,
     AT(memory),
     1e-6,
     1e6},
};

const sl_setting *sl_setting_at(size_t index) {
    return index < (size_t)SL_COUNT(TABLE) ? &TABLE[index].about : NULL;
}

static void store(sl_settings *settings, const entry *e, double number, const char *text) {
    void *field = (char *)settings + e->offset;
    if (e->type == WHOLE || e->type == CHOICE)
        *(int *)field = (int)number;
    else if (e->type == REAL || e->type == WIDE)
        *(double *)field = number;
    else
        snprintf(field, sizeof settings->device, "%s", text);
}

void sl_settings_clear(sl_settings *settings) {
    for (int i = 0; i < SL_COUNT(TABLE); i++)
        store(settings, &TABLE[i], SL_UNSET, "");
}

/* NaN unless the whole text is a number. The decimal mark is a point in every locale. */
static double parse_number(const char *text) {
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    char *end = NULL;
    const double number = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && !*end ? number : NAN;
}

static bool is_device(const char *text) {
    if (strncmp(text, "cuda:", 5) != 0)
        return sl_choice_index("auto|cpu|cuda", text) >= 0;
    const size_t digits = strspn(text + 5, "0123456789");
    return digits >= 1 && digits <= 4 && !text[5 + digits];
}

static bool are_axes(const char *text) {
    for (const char *c = text; *c; c++)
        if (!strchr("scrp", *c) || strchr(c + 1, *c))
            return false;
    return strchr(text, 'r') && strchr(text, 'p');
}

static sl_status parse(sl_error *error, const entry *e, const char *value, double *number) {
    const char *name = e->about.name;
    if (e->type == CHOICE || e->type == DEVICE) {
        *number =
            e->type == CHOICE ? sl_choice_index(e->about.values, value) : is_device(value) - 1;
        if (*number < 0)
            SL_REFUSE(error, SL_BAD_SETTING, "--%s takes %s, not \"%s\"", name, e->about.values,
                      value);
    } else if (e->type == AXES) {
        if (!are_axes(value))
            SL_REFUSE(error, SL_BAD_SETTING,
                      "--axes takes r, p and perhaps s and c, once each, not \"%s\"", value);
    } else {
        *number = parse_number(value);
        if (!(*number >= e->low && *number <= e->high) ||
            (e->type != REAL && *number != floor(*number)))
            SL_REFUSE(error, SL_BAD_SETTING,
                      "--%s takes a %snumber from %.16g to %.16g, not \"%s\"", name,
                      e->type == REAL ? "" : "whole ", e->low, e->high, value);
    }
    return SL_OK;
}

sl_status sl_settings_set(sl_error *error, sl_settings *settings, const char *name,
                          const char *value) {
    for (int i = 0; i < SL_COUNT(TABLE); i++) {
        if (strcmp(TABLE[i].about.name, name) != 0)
            continue;
        double number = SL_UNSET;
        if (value)
            SL_TRY(parse(error, &TABLE[i], value, &number));
        store(settings, &TABLE[i], number, value ? value : "");
        return SL_OK;
    }
    SL_REFUSE(error, SL_BAD_SETTING, "there is no option --%s", name);
}
