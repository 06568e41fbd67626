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
    const int ample = SL_MIN(SL_MAX(16, p->candidates / 16), SL_MAX(12, p->budget / 2));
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

static void use_dps(sl_protocol *p, bool real) {
    const bool ct = p->operator_kind == SL_CT;
    p->cloud_sampler = p->final_sampler =
        real ? (sl_sampler){SL_SAMPLER_DDPM, .guidance = 0.12}
             : (sl_sampler){SL_SAMPLER_DPS, 0, 10, 0.004, .guidance = 1};
    p->cloud_sampler.steps = !real ? 180 : ct ? 50 : 75;
    p->final_sampler.steps = !real ? 300 : ct ? 50 : 100;
}

static void use_forward(sl_protocol *p, bool real) {
    /* A weight of 1 trusts the denoiser too much, and one of 0.1 lets the data's noise grow. */
    if (p->operator_kind == SL_MRI) {
        const sl_solve solve = {6, 0.4, 0.002, true};
        p->cloud_sampler = (sl_sampler){SL_SAMPLER_FORWARD, 12, 1, 0.01, .eta = 0, solve};
        p->final_sampler =
            (sl_sampler){SL_SAMPLER_FORWARD, 25, 0.5, 0.01, .eta = 1, solve, {0.5, 0.5, 0.4}};
        return;
    }
    /* For rows one step solves it exactly. CT pins the image down, so its last levels matter. */
    const bool ct = p->operator_kind == SL_CT;
    const sl_solve solve = {ct ? 8 : 1, 0.5, 0.002, false, real ? 1 : 0};
    p->cloud_sampler = (sl_sampler){SL_SAMPLER_FORWARD, 12, 10, 0.02, .eta = 1, solve};
    p->final_sampler =
        (sl_sampler){SL_SAMPLER_FORWARD, ct ? 35 : 25, 10, ct ? 0.01 : 0.02, .eta = 1, solve};
}

void sl_preset_sampling(sl_protocol *p, bool dps, bool real) {
    const bool paper = p->preset == SL_PRESET_PAPER, mri = p->operator_kind == SL_MRI;
    p->rounds = paper ? 1 : p->operator_kind == SL_ROWS ? 4 : 2;
    p->cloud = !paper || mri ? 8 : 4;
    p->samples = paper ? 1 : mri ? 4 : 8;
    (dps ? use_dps : use_forward)(p, real);
}
