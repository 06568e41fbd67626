#include "study/protocol.h"

#include "core/choice.h"

static const double DEFAULT_ACCEL = 6;

static const sl_sampler CLOUD_SAMPLERS[] = {
    [SL_SAMPLER_DPS] = {SL_SAMPLER_DPS, 180, 10, 0.004, .guidance = 1},
    [SL_SAMPLER_FORWARD] = {SL_SAMPLER_FORWARD, 12, 1, 0.01, .eta = 0}};
static const sl_sampler FINAL_SAMPLERS[] = {
    [SL_SAMPLER_DPS] = {SL_SAMPLER_DPS, 300, 10, 0.004, .guidance = 1},
    [SL_SAMPLER_FORWARD] = {SL_SAMPLER_FORWARD, 25, 0.5, 0.01, .eta = 1}};

static sl_status resolve_budget(sl_error *error, const sl_settings *s, const sl_scan *scan,
                                sl_protocol *p) {
    const int width = scan->data.width, filled = scan->end_line - scan->first_line;
    if (SL_GIVEN(s->accel) && SL_GIVEN(s->budget))
        SL_REFUSE(error, SL_BAD_SETTING, "give --accel or --budget, not both");
    /* The small term keeps 33 / 1.1 at 30, though the quotient in binary is just below. */
    p->budget = SL_OR(s->budget, (int)floor(width / SL_OR(s->accel, DEFAULT_ACCEL) + 1e-9));
    if (p->budget < 2 || p->budget > filled)
        SL_REFUSE(error, SL_BAD_SETTING,
                  "the budget is %d lines, but it must be from 2 to the %d that %s holds",
                  p->budget, filled, scan->path);

    const int fast = SL_MIN(SL_MAX(16, width / 16), SL_MAX(2, 2 * p->budget / 3));
    p->acs = SL_OR(s->acs, p->preset == SL_PRESET_PAPER ? SL_MAX(12, width / 16) : fast);
    if (p->acs > p->budget)
        SL_REFUSE(error, SL_BAD_SETTING,
                  "the %d calibration lines (--acs) exceed the budget of %d lines", p->acs,
                  p->budget);
    const int first = sl_central_first(width, p->acs);
    if (first < scan->first_line || first + p->acs > scan->end_line)
        SL_REFUSE(error, SL_BAD_INPUT,
                  "the calibration lines are %d to %d, but %s holds only lines %d to %d", first,
                  first + p->acs - 1, scan->path, scan->first_line, scan->end_line - 1);
    return SL_OK;
}

static sl_status resolve_stages(sl_error *error, const sl_settings *s, sl_protocol *p) {
    const bool paper = p->preset == SL_PRESET_PAPER, fixed = p->policy < SL_POLICY_LOCAL;
    p->mask = (sl_mask){fixed ? p->policy : SL_OR(s->prefix_policy, SL_MASK_POISSON),
                        SL_OR(s->mask_scale, 0.25), SL_OR(s->mask_gap, 2), p->seed};
    if (SL_GIVEN(s->prefix) && s->prefix > p->budget)
        SL_REFUSE(error, SL_BAD_SETTING, "the prefix of %d lines exceeds the budget of %d lines",
                  s->prefix, p->budget);
    const double share = (p->mask.kind == SL_MASK_EQUISPACED ? 36.0 : 37.0) / 53;
    const int prefix = SL_OR(s->prefix, paper ? (int)lround(share * p->budget) : 0);
    p->prefix = fixed ? p->budget : SL_MAX(prefix, p->acs);
    p->rounds = SL_MIN(SL_OR(s->rounds, paper ? 1 : 2), p->budget - p->prefix);

    const int kind = SL_OR(s->sampler, paper ? SL_SAMPLER_DPS : SL_SAMPLER_FORWARD);
    p->cloud = SL_OR(s->cloud, 8);
    p->samples = SL_OR(s->samples, paper ? 1 : 4);
    p->cloud_sampler = CLOUD_SAMPLERS[kind];
    p->final_sampler = FINAL_SAMPLERS[kind];
    p->cloud_sampler.steps = SL_OR(s->cloud_steps, p->cloud_sampler.steps);
    p->final_sampler.steps = SL_OR(s->steps, p->final_sampler.steps);
    if (SL_GIVEN(s->guidance) && kind != SL_SAMPLER_DPS)
        SL_REFUSE(error, SL_BAD_SETTING, "--guidance needs --sampler dps");
    if (SL_GIVEN(s->guidance))
        p->cloud_sampler.guidance = p->final_sampler.guidance = s->guidance;
    return SL_OK;
}

sl_status sl_protocol_resolve(sl_error *error, const sl_settings *s, const sl_scan *scan,
                              sl_protocol *p) {
    *p = (sl_protocol){.preset = SL_OR(s->preset, SL_PRESET_FAST),
                       .seed = (uint64_t)SL_OR(s->seed, 0)};
    p->policy = SL_OR(s->policy, p->preset == SL_PRESET_PAPER ? SL_POLICY_LOGDET : SL_POLICY_LOCAL);
    if (scan->is_kspace && (SL_GIVEN(s->coils) || SL_GIVEN(s->noise)))
        SL_REFUSE(error, SL_BAD_SETTING,
                  "--coils and --noise simulate a scan from an image, but %s is k-space",
                  scan->path);
    if (!scan->is_kspace)
        p->simulation =
            (sl_simulation){SL_OR(s->coils, 8), SL_OR(s->noise, 0.01), !scan->is_complex, p->seed};
    SL_TRY(resolve_budget(error, s, scan, p));
    return resolve_stages(error, s, p);
}

int sl_lines_after(const sl_protocol *p, int rounds) {
    return p->prefix + ((p->budget - p->prefix) * rounds + p->rounds - 1) / p->rounds;
}

json_t *sl_protocol_record(sl_pool *pool, const sl_protocol *p) {
    const bool simulated = p->simulation.coils > 0, dps = p->final_sampler.kind == SL_SAMPLER_DPS;
    // clang-format off
    return json_pack("{ss ss ss si si si ss sf si si si si ss so? si si so? so? sI ss}",
        "operator", "mri",
        "preset", sl_choice_name(pool, SL_PRESETS, p->preset),
        "policy", sl_choice_name(pool, SL_POLICIES, p->policy),
        "budget", p->budget,
        "acs", p->acs,
        "prefix", p->prefix,
        "prefix-policy", sl_choice_name(pool, SL_MASKS, p->mask.kind),
        "mask-scale", p->mask.scale,
        "mask-gap", p->mask.gap,
        "rounds", p->rounds,
        "cloud", p->cloud,
        "cloud-steps", p->cloud_sampler.steps,
        "sampler", sl_choice_name(pool, SL_SAMPLERS, p->final_sampler.kind),
        "guidance", dps ? json_real(p->final_sampler.guidance) : NULL,
        "samples", p->samples,
        "steps", p->final_sampler.steps,
        "coils", simulated ? json_integer(p->simulation.coils) : NULL,
        "noise", simulated ? json_real(p->simulation.noise) : NULL,
        "seed", (json_int_t)p->seed,
        "precision", sl_choice_name(pool, SL_TYPES, p->precision));
    // clang-format on
}
