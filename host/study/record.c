#include "study/record.h"

#include "core/choice.h"

static json_t *whole_if(bool wanted, json_int_t value) {
    return wanted ? json_integer(value) : json_null();
}

static json_t *real_if(bool wanted, double value) {
    return wanted ? json_real(value) : json_null();
}

static json_t *index_array(const int *indices, int count) {
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(array, json_integer(indices[i]));
    return array;
}

static const char *policy_name(sl_pool *pool, int policy) {
    return policy == SL_POLICY_FILE ? "file" : sl_choice_name(pool, SL_POLICY_NAMES, policy);
}

json_t *sl_protocol_record(sl_pool *pool, const sl_protocol *p) {
    const bool mri = p->operator_kind == SL_MRI, dps = p->final_sampler.kind != SL_SAMPLER_FORWARD;
    json_t *angles = p->beam.count ? json_array() : json_null();
    for (int j = 0; j < p->beam.count; j++)
        json_array_append_new(angles, json_real(p->beam.degrees[j]));
    // clang-format off
    return json_pack("{ss ss ss si so si ss so sf si si si si ss so si si so so so so so so so so so so so so ss sI ss}",
        "operator", sl_choice_name(pool, SL_OPERATORS, p->operator_kind),
        "preset", sl_choice_name(pool, SL_PRESETS, p->preset),
        "policy", policy_name(pool, p->policy),
        "budget", p->budget,
        "acs", whole_if(mri, p->acs),
        "prefix", p->prefix,
        "prefix-policy", policy_name(pool, p->prefix_policy),
        "given", p->given.count ? index_array(p->given.indices, p->given.count) : json_null(),
        "mask-scale", p->mask.scale,
        "mask-gap", p->mask.gap,
        "rounds", p->rounds,
        "cloud", p->cloud,
        "cloud-steps", p->cloud_sampler.steps,
        "sampler", dps ? "dps" : "forward",
        "guidance", real_if(dps, p->final_sampler.guidance),
        "samples", p->samples,
        "steps", p->final_sampler.steps,
        "train", p->train ? sl_json_text(p->train) : json_null(),
        "neighbours", whole_if(p->train, p->library.neighbours),
        "tangent", whole_if(p->train, p->library.dimension),
        "anchors", whole_if(p->train, p->library.anchors),
        "angles", angles,
        "bins", whole_if(p->beam.count, p->beam.bins),
        "coils", whole_if(p->simulation.coils, p->simulation.coils),
        "noise", real_if(!mri || p->simulation.coils, p->simulation.noise),
        "whiten", mri ? json_string(p->whiten ? "on" : "off") : json_null(),
        "refit-maps", mri ? json_string(p->pilots ? "on" : "off") : json_null(),
        "virtual-coils", whole_if(mri, p->virtual_coils),
        "target-nrmse", real_if(p->target_nrmse > 0, p->target_nrmse),
        "convention", sl_choice_name(pool, SL_CONVENTIONS, p->convention),
        "seed", (json_int_t)p->seed,
        "precision", sl_choice_name(pool, SL_TYPES, p->precision));
    // clang-format on
}

json_t *sl_metrics_record(sl_metrics m) {
    return json_pack("{so so so so so ss}", "nrmse", sl_json_number(m.nrmse), "nmse",
                     sl_json_number(m.nrmse * m.nrmse), "psnr", sl_json_number(m.psnr), "ssim",
                     sl_json_number(m.ssim), "psnr_head", sl_json_number(m.psnr_head), "convention",
                     m.fastmri ? "fastmri" : "paper");
}

json_t *sl_geometry_record(sl_geometry g, const char *subspace) {
    return json_pack("{si so so so so ss}", "rank", g.rank, "alpha", sl_json_number(g.alpha),
                     "mean_singular_value", sl_json_number(g.mean), "logdet",
                     sl_json_number(g.logdet), "observed_energy", sl_json_number(g.energy),
                     "subspace", subspace);
}

static void record_gains(sl_result *result, const sl_acquisition *a, int first) {
    const int policy = a->protocol.policy;
    const bool squared = policy == SL_POLICY_LOCAL || policy == SL_POLICY_VARIANCE;
    json_t *gains = json_array();
    for (int i = first; i < a->lines.count; i++) {
        const bool by_policy = i >= a->protocol.prefix || policy < SL_POLICY_LOCAL;
        const double factor = !by_policy ? NAN : squared ? pow(a->scanner->units.scale, 2) : 1;
        json_array_append_new(gains, sl_json_number(factor * a->lines.gains[i]));
    }
    sl_result_set(result, "gains", gains);
}

void sl_record_acquisition(sl_result *result, const sl_acquisition *a, int first) {
    const sl_protocol *p = &a->protocol;
    const sl_units units = a->scanner->units;
    const size_t own = SL_MAX(a->cloud_batching.own, a->final_batching.own);
    const size_t bytes = SL_MAX(a->cloud_batching.bytes, a->final_batching.bytes);
    const sl_index_list lines = {a->lines.order + first, a->lines.count - first};
    result->mask = sl_mask_text(&result->pool, lines);
    sl_result_set(result, "lines", index_array(lines.indices, lines.count));
    sl_result_set(result, "candidates", json_integer(p->candidates));
    sl_result_set(result, "line_count", json_integer(lines.count));
    record_gains(result, a, first);
    if (a->round > 0 || p->task != SL_TASK_NEXT)
        sl_result_set(result, "geometry",
                      sl_geometry_record(a->geometry, a->round == 0                ? "final samples"
                                                      : p->policy == SL_POLICY_KNN ? "neighbours"
                                                                                   : "last cloud"));
    sl_result_set(result, "calibration",
                  json_pack("{so so sf sf sf}", "maps_misfit",
                            sl_json_number(a->scanner->maps_misfit), "folded_share",
                            sl_json_number(a->scanner->folded_share), "scale", units.scale,
                            "offset", units.offset, "noise", a->scanner->noise * units.scale));
    sl_result_set(result, "evaluations",
                  json_pack("{sI sI}", "forward", (json_int_t)a->evaluations.forward, "vjp",
                            (json_int_t)a->evaluations.vjp));
    sl_result_set(result, "memory",
                  json_pack("{sf sf si si}", "sampling_gb", round(1e-5 * (double)own) / 1e4,
                            "total_gb", round(1e-5 * (double)bytes) / 1e4, "cloud_batch",
                            a->cloud_batching.batch, "final_batch", a->final_batching.batch));
    json_t *seconds = json_object();
    for (int stage = 0; stage < SL_STAGE_COUNT; stage++)
        json_object_set_new(seconds, sl_choice_name(&result->pool, SL_STAGES, stage),
                            json_real(round(1e4 * a->seconds[stage]) / 1e4));
    sl_result_set(result, "seconds", seconds);
}
