#include "study/protocol.h"

#include "core/home.h"
#include "io/numbers.h"
#include "study/presets.h"

#include <string.h>

enum { DIGIT_SIDE = 28, TARGET_ROUNDS = 6 };

typedef struct {
    sl_pool *pool;
    const sl_settings *s;
    const sl_prior *prior;
    const sl_scan *scan;
    sl_protocol *p;
} resolver;

#define WRONG(r, ...) SL_REFUSE((r)->pool->error, SL_BAD_SETTING, __VA_ARGS__)
#define UNFIT(r, ...) SL_REFUSE((r)->pool->error, SL_BAD_INPUT, __VA_ARGS__)

static bool is_prospective(const sl_protocol *p) {
    return p->task == SL_TASK_NEXT || p->task == SL_TASK_RECON;
}

static sl_status resolve_mri(const resolver *r) {
    const sl_settings *s = r->s;
    const sl_scan *scan = r->scan;
    sl_protocol *p = r->p;
    if (r->prior->channels != 2)
        UNFIT(r, "MRI needs a prior with 2 channels (real and imaginary), but %s has %d",
              r->prior->folder, r->prior->channels);
    if (is_prospective(p) && !scan->is_kspace)
        UNFIT(r, "%s is an image, but this needs k-space that is zero where it was not acquired",
              scan->path);
    if (!is_prospective(p) && scan->missing_lines)
        UNFIT(r,
              "%s is undersampled (%d of its lines are empty), but this needs all of k-space; use "
              "recon or next, or for an image give --kind image",
              scan->path, scan->missing_lines);
    if (scan->is_kspace && (SL_GIVEN(s->coils) || SL_GIVEN(s->noise)))
        WRONG(r, "--coils and --noise simulate a scan from an image, but %s is k-space",
              scan->path);
    if (!scan->is_kspace)
        p->simulation =
            (sl_simulation){SL_OR(s->coils, 8), SL_OR(s->noise, 0.01), !scan->is_complex, p->seed};
    const int coils = scan->is_kspace ? scan->data.coils : p->simulation.coils;
    p->whiten = coils > 1 && SL_OR(s->whiten, scan->is_kspace && !scan->reads_every_line &&
                                                  (!scan->maps.coils || scan->noise.coils));
    p->virtual_coils = SL_MIN(SL_OR(s->virtual_coils, coils), coils);
    p->candidates = scan->data.width;
    p->first =
        is_prospective(p) ? SL_OR(s->first_line, scan->encoding.first_line) : scan->first_line;
    p->end =
        is_prospective(p) ? SL_OR(s->last_line, scan->encoding.end_line - 1) + 1 : scan->end_line;
    if (p->first > scan->first_line || p->end < scan->end_line || p->end > p->candidates)
        WRONG(r,
              "--first-line and --last-line give %d to %d, but %s has data from %d to %d of its %d "
              "columns",
              p->first, p->end - 1, scan->path, scan->first_line, scan->end_line - 1,
              p->candidates);
    return SL_OK;
}

static sl_status resolve_beam(const resolver *r) {
    const int side = SL_MAX(r->scan->data.height, r->scan->data.width);
    sl_beam *beam = &r->p->beam;
    double *degrees = NULL;
    SL_TRY(sl_numbers(r->pool, r->s->angles, "--angles", SL_BAD_SETTING, &degrees, &beam->count));
    const bool even = beam->count <= 1;
    const double count = !*r->s->angles ? side : even ? degrees[0] : beam->count;
    if (count < 2 || count > SL_MAX_ANGLES || count != floor(count))
        WRONG(r, "--angles takes a count from 2 to %d, or a list of that many degrees",
              SL_MAX_ANGLES);
    if (even)
        degrees = SL_NEW(r->pool, double, (size_t)count);
    for (int j = 0; even && degrees && j < (int)count; j++)
        degrees[j] = 180 * j / count;
    *beam = (sl_beam){degrees, (int)count, SL_OR(r->s->bins, side)};
    return r->pool->error->status;
}

static sl_status resolve_operator(const resolver *r) {
    const sl_settings *s = r->s;
    sl_protocol *p = r->p;
    if (p->operator_kind != SL_CT && (*s->angles || SL_GIVEN(s->bins)))
        WRONG(r, "--angles and --bins need --operator ct");
    if (p->operator_kind == SL_MRI)
        return resolve_mri(r);
    if (is_prospective(p) || SL_GIVEN(s->acs) || SL_GIVEN(s->coils) || SL_GIVEN(s->whiten) ||
        SL_GIVEN(s->virtual_coils) || SL_GIVEN(s->refit_maps))
        WRONG(r, "next, recon, --acs and the options of coils are for MRI alone");
    if (r->scan->is_kspace || r->scan->is_complex)
        UNFIT(r, "CT and rows are simulated from a real image, but %s is complex or k-space",
              r->scan->path);
    if (r->prior->channels > 2)
        UNFIT(r, "CT and rows need a prior with 1 or 2 channels, but %s has %d", r->prior->folder,
              r->prior->channels);
    if (p->operator_kind == SL_CT)
        SL_TRY(resolve_beam(r));
    p->candidates = p->end = p->operator_kind == SL_CT ? p->beam.count : r->scan->data.height;
    p->simulation = (sl_simulation){.noise = SL_OR(s->noise, 0), .seed = p->seed};
    return SL_OK;
}

static sl_status resolve_policies(const resolver *r) {
    const sl_settings *s = r->s;
    sl_protocol *p = r->p;
    const bool digit = r->prior->channels == 1 && r->scan->data.height == DIGIT_SIDE &&
                       r->scan->data.width == DIGIT_SIDE;
    const char *train = *s->train ? s->train
                        : digit   ? sl_beside_library(r->pool, "weights/digits/train.npy")
                                  : NULL;
    p->policy = p->task == SL_TASK_RECON
                    ? SL_POLICY_FILE
                    : SL_OR(s->policy.kind,
                            p->preset == SL_PRESET_PAPER ? SL_POLICY_LOGDET : SL_POLICY_LOCAL);
    p->prefix_policy = p->policy < SL_POLICY_LOCAL ? p->policy
                       : is_prospective(p)
                           ? SL_POLICY_FILE
                           : SL_OR(s->prefix_policy.kind, sl_preset_prefix_policy(p, train));
    if (p->task == SL_TASK_NEXT && p->policy == SL_POLICY_FILE)
        WRONG(r, "next chooses lines, so it cannot take --policy file:");
    const bool needed = p->prefix_policy == SL_POLICY_GUIDED || p->policy == SL_POLICY_KNN;
    if (needed && !train)
        WRONG(r, "guided and logdet-knn need training images of %d x %d: give --train DATA",
              r->scan->data.height, r->scan->data.width);
    p->rule = s->rule;
    p->train = needed || p->task == SL_TASK_SCORE ? train : NULL;
    p->library = (sl_library){.neighbours = SL_OR(s->neighbours, 128),
                              SL_OR(s->tangent, p->operator_kind == SL_CT ? 12 : 16),
                              SL_OR(s->anchors, 64)};
    p->mask =
        (sl_mask){p->prefix_policy, SL_OR(s->mask_scale, 0.25), SL_OR(s->mask_gap, 2), p->seed};
    return SL_OK;
}

static sl_status resolve_given(const resolver *r) {
    sl_protocol *p = r->p;
    if (is_prospective(p)) {
        int *lines = SL_NEW(r->pool, int, p->candidates);
        for (int j = 0; lines && j < p->candidates; j++)
            if (r->scan->filled[j])
                lines[p->given.count++] = j;
        p->given.indices = lines;
    } else if (p->prefix_policy == SL_POLICY_FILE) {
        const char *path =
            (p->policy == SL_POLICY_FILE ? &r->s->policy : &r->s->prefix_policy)->path;
        SL_TRY(sl_mask_load(r->pool, path, p->candidates, p->operator_kind == SL_ROWS, &p->given));
        for (const int *j = p->given.indices; j < p->given.indices + p->given.count; j++)
            if (*j < p->first || *j >= p->end)
                UNFIT(r, "%s names line %d, which is empty in %s", path, *j, r->scan->path);
    }
    return r->pool->error->status;
}

static sl_status resolve_budget(const resolver *r) {
    const sl_settings *s = r->s;
    sl_protocol *p = r->p;
    const int open = p->end - p->first, least = p->operator_kind == SL_MRI ? 2 : 1;
    if (p->task == SL_TASK_NEXT && !(s->add >= 1 && s->add <= open - p->given.count))
        WRONG(r, "next needs --add N, and %s has %d lines left", r->scan->path,
              open - p->given.count);
    if (is_prospective(p)) {
        p->budget = p->given.count + (p->task == SL_TASK_NEXT ? s->add : 0);
        return SL_OK;
    }
    if (SL_GIVEN(s->accel) && SL_GIVEN(s->budget))
        WRONG(r, "give --accel or --budget, not both");
    /* The small term keeps 33 / 1.1 at 30, though the quotient in binary is just below. */
    p->budget =
        SL_GIVEN(s->accel)
            ? (int)floor(p->candidates / s->accel + 1e-9)
            : SL_OR(s->budget, p->policy == SL_POLICY_FILE ? p->given.count : sl_preset_budget(p));
    if (p->budget < least || p->budget > open)
        WRONG(r, "the budget is %d lines, but it must be from %d to the %d that %s holds",
              p->budget, least, open, r->scan->path);
    if (p->given.count > p->budget || (p->policy == SL_POLICY_FILE && p->given.count != p->budget))
        WRONG(r, "the mask file has %d lines, but the budget is %d", p->given.count, p->budget);
    return SL_OK;
}

/* How many central lines are all among the given ones. */
static int given_centre(const sl_protocol *p) {
    for (int count = 1;; count++) {
        const int newest = sl_central_first(p->candidates, count) + (count % 2 ? count - 1 : 0);
        bool found = false;
        for (int i = 0; i < p->given.count; i++)
            found |= p->given.indices[i] == newest;
        if (!found)
            return count - 1;
    }
}

static sl_status resolve_acs(const resolver *r) {
    sl_protocol *p = r->p;
    const int centre = given_centre(p);
    p->acs = SL_OR(r->s->acs, p->given.count ? centre : sl_preset_acs(p));
    if (p->given.count && centre < SL_MAX(p->acs, 2))
        UNFIT(r, "calibration needs %d lines around column %d, but the mask has only %d there",
              SL_MAX(p->acs, 2), p->candidates / 2, centre);
    if (p->acs > p->budget)
        WRONG(r, "the %d calibration lines (--acs) exceed the budget of %d lines", p->acs,
              p->budget);
    const int first = sl_central_first(p->candidates, p->acs);
    if (first < p->first || first + p->acs > p->end)
        UNFIT(r, "the calibration lines are %d to %d, but %s holds only lines %d to %d", first,
              first + p->acs - 1, r->scan->path, p->first, p->end - 1);
    return SL_OK;
}

static sl_status resolve_stages(const resolver *r) {
    const sl_settings *s = r->s;
    sl_protocol *p = r->p;
    const bool dps =
        SL_OR(s->sampler, p->preset == SL_PRESET_PAPER ? SL_SAMPLER_DPS : SL_SAMPLER_FORWARD) ==
        SL_SAMPLER_DPS;
    if (SL_GIVEN(s->prefix) && s->prefix > p->budget)
        WRONG(r, "the prefix of %d lines exceeds the budget of %d lines", s->prefix, p->budget);
    if (SL_GIVEN(s->guidance) && !dps)
        WRONG(r, "--guidance needs --sampler dps");
    const int prefix = p->given.count ? p->given.count : SL_OR(s->prefix, sl_preset_prefix(p));
    p->prefix = p->policy < SL_POLICY_LOCAL ? p->budget : SL_MAX(prefix, p->acs);
    sl_preset_sampling(p, dps, r->prior);
    p->rounds = SL_MIN(
        is_prospective(p) ? 1
                          : SL_OR(s->rounds, SL_GIVEN(s->target_nrmse) ? TARGET_ROUNDS : p->rounds),
        p->budget - p->prefix);
    p->cloud =
        SL_OR(s->cloud, p->preset == SL_PRESET_PAPER && p->policy == SL_POLICY_KNN ? 1 : p->cloud);
    p->samples = SL_OR(s->samples, p->samples);
    p->cloud_sampler.steps = SL_OR(s->cloud_steps, p->cloud_sampler.steps);
    p->final_sampler.steps = SL_OR(s->steps, p->final_sampler.steps);
    p->cloud_sampler.guidance = p->final_sampler.guidance =
        SL_OR(s->guidance, p->final_sampler.guidance);
    p->has_intervals = p->operator_kind == SL_MRI && !dps && p->samples > 1;
    p->target_nrmse = SL_OR(s->target_nrmse, 0);
    if (p->target_nrmse > 0 && (!p->has_intervals || p->policy < SL_POLICY_LOCAL))
        WRONG(r, "--target-nrmse needs MRI, an adaptive policy, the forward sampler and 2 samples "
                 "or more");
    const int timesteps =
        r->prior->schedule.length ? r->prior->schedule.length : SL_DEFAULT_TIMESTEPS;
    if (p->final_sampler.kind == SL_SAMPLER_DDPM &&
        SL_MAX(p->cloud_sampler.steps, p->final_sampler.steps) > timesteps)
        WRONG(r, "--steps and --cloud-steps cannot exceed the prior's %d timesteps", timesteps);
    return SL_OK;
}

static sl_status resolve_refit(const resolver *r) {
    sl_protocol *p = r->p;
    const bool possible = p->operator_kind == SL_MRI &&
                          p->final_sampler.kind == SL_SAMPLER_FORWARD &&
                          !(p->task == SL_TASK_RECON && r->scan->pattern);
    if (!possible && SL_OR(r->s->refit_maps, false))
        WRONG(r, "--refit-maps needs the forward sampler, and a mask of whole lines");
    if (possible && p->virtual_coils > 1 && (p->task == SL_TASK_RUN || p->task == SL_TASK_RECON) &&
        SL_OR(r->s->refit_maps, !r->scan->maps.coils))
        sl_preset_pilots(p);
    return SL_OK;
}

sl_status sl_protocol_resolve(sl_pool *pool, sl_task task, const sl_settings *s,
                              const sl_prior *prior, const sl_scan *scan, sl_protocol *p) {
    const resolver r = {pool, s, prior, scan, p};
    *p = (sl_protocol){task, SL_OR(s->operator_kind, SL_MRI), SL_OR(s->preset, SL_PRESET_FAST),
                       .seed = (uint64_t)SL_OR(s->seed, 0),
                       .convention = SL_OR(s->convention, SL_CONVENTION_PAPER)};
    /* CT and rows are fitted far more closely than bf16 resolves. */
    p->exact = p->operator_kind != SL_MRI;
    p->origin = SL_OR(s->origin, scan->is_kspace ? SL_MEASURED : SL_SIMULATED);
    if (p->origin == SL_MEASURED && !scan->is_kspace)
        WRONG(&r, "--origin measured needs k-space: measurements of an image are simulated");
    SL_TRY(resolve_operator(&r));
    SL_TRY(resolve_policies(&r));
    SL_TRY(resolve_given(&r));
    SL_TRY(resolve_budget(&r));
    if (p->operator_kind == SL_MRI)
        SL_TRY(resolve_acs(&r));
    SL_TRY(resolve_stages(&r));
    return resolve_refit(&r);
}

int sl_lines_after(const sl_protocol *p, int rounds) {
    return p->prefix + ((p->budget - p->prefix) * rounds + p->rounds - 1) / p->rounds;
}
