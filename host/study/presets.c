#include "study/presets.h"

/* The paper takes 11 of 28 rows, and 12 of 28 angles. */
int sl_preset_budget(const sl_protocol *p) {
    return p->operator_kind == SL_MRI
               ? p->candidates / 6
               : p->candidates * (p->operator_kind == SL_ROWS ? 11 : 12) / 28;
}

int sl_preset_acs(const sl_protocol *p) {
    if (p->preset == SL_PRESET_PAPER)
        return SL_MAX(12, p->candidates / 16);
    const int ample = SL_MIN(SL_MAX(16, p->candidates / 16), SL_MAX(12, 3 * p->budget / 8));
    return SL_MIN(ample, SL_MAX(2, 2 * p->budget / 3));
}

int sl_preset_prefix_policy(const sl_protocol *p, bool has_training_images) {
    if (p->operator_kind == SL_MRI)
        return SL_MASK_POISSON;
    const bool guided = p->operator_kind == SL_ROWS || p->preset == SL_PRESET_PAPER;
    return guided && has_training_images ? SL_POLICY_GUIDED : SL_MASK_UNIFORM;
}

int sl_preset_prefix(const sl_protocol *p) {
    if (p->operator_kind != SL_MRI)
        return (int)lround(p->budget * (p->operator_kind == SL_ROWS ? 7.0 / 11 : 0.5));
    const double share = (p->prefix_policy == SL_MASK_EQUISPACED ? 36.0 : 37.0) / 53;
    return p->preset == SL_PRESET_PAPER ? (int)lround(share * p->budget) : 0;
}

static void use_dps(sl_protocol *p, const sl_prior *prior) {
    const bool real = prior->channels == 1, ct = p->operator_kind == SL_CT;
    p->cloud_sampler = p->final_sampler =
        real ? (sl_sampler){SL_SAMPLER_DDPM, .guidance = 0.12}
             : (sl_sampler){SL_SAMPLER_DPS, 0, 10, 0.004, .guidance = 1};
    p->cloud_sampler.steps = !real ? 180 : ct ? 50 : 75;
    p->final_sampler.steps = !real ? 300 : ct ? 50 : 100;
}

static void use_forward(sl_protocol *p, const sl_prior *prior) {
    const bool real = prior->channels == 1;
    /* For an image, a weight of 1 trusts the denoiser too much, and one of 0.1 lets the data's
     * noise grow. A cloud stops early and fits loosely, or that noise would pass for uncertainty.
     */
    if (p->operator_kind == SL_MRI) {
        p->cloud_sampler =
            (sl_sampler){SL_SAMPLER_FORWARD, 8, 1, 0.08, .eta = 0.7, {6, 3, 0.002, true}};
        p->final_sampler = (sl_sampler){SL_SAMPLER_FORWARD,
                                        25,
                                        0.25,
                                        0.01,
                                        .eta = 1,
                                        {6, 0.4, 0.002, true},
                                        {0.5, 0.6, 0.4},
                                        .paired = true,
                                        prior->knows_any_pose};
        return;
    }
    /* For rows one step solves it exactly. CT pins the image down, so its last levels matter. */
    const bool ct = p->operator_kind == SL_CT;
    const sl_solve solve = {ct ? 8 : 1, 0.5, 0.002, false, real ? 1 : 0};
    p->cloud_sampler = (sl_sampler){SL_SAMPLER_FORWARD, 12, 10, 0.02, .eta = 1, solve};
    p->final_sampler =
        (sl_sampler){SL_SAMPLER_FORWARD, ct ? 35 : 25, 10, ct ? 0.01 : 0.02, .eta = 1, solve};
}

void sl_preset_sampling(sl_protocol *p, bool dps, const sl_prior *prior) {
    const bool paper = p->preset == SL_PRESET_PAPER, mri = p->operator_kind == SL_MRI;
    p->rounds = paper ? 1 : p->operator_kind == SL_ROWS ? 4 : 2;
    p->cloud = !paper || mri ? 8 : 4;
    p->samples = paper ? 1 : mri ? 4 : 8;
    (dps ? use_dps : use_forward)(p, prior);
}

/* They stop before the close fit of the last levels, which would hide the maps' errors in the
 * image. */
void sl_preset_pilots(sl_protocol *p) {
    p->pilots = 2;
    p->pilot_sampler = p->final_sampler;
    p->pilot_sampler.steps = SL_MAX(p->final_sampler.steps / 3, 2);
    p->pilot_sampler.last_sigma = 0.04;
}
