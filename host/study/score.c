/* sl_score: the geometry of a policy's lines at one image, and what the paper's theorem makes of
 * it. */
#include "design/stability.h"
#include "study/library.h"
#include "study/task.h"

/* From the image's neighbours where there are training images, and from a cloud otherwise. */
static sl_status find_tangent(sl_acquisition *a, const sl_scan *scan, sl_subspace *tangent) {
    const sl_protocol *p = &a->protocol;
    if (!p->train) {
        SL_TRY(sl_acquisition_cloud(a));
        return sl_subspace_create(a->pool, a->problem.op, a->cloud, p->cloud, p->library.dimension,
                                  tangent);
    }
    float *image = SL_NEW(a->pool, float, sl_size(a->problem.image));
    SL_TRY(a->pool->error->status);
    SL_TRY(
        sl_library_image(a->pool->error, image, scan->data, scan->is_kspace, p, a->problem.prior));
    return sl_tangent_at(a->pool, a->problem.op, &a->library, image, tangent);
}

static json_t *stability_record(const sl_settings *s, const sl_acquisition *a, double alpha,
                                double beta) {
    const double measured = (double)a->lines.count * (double)a->problem.op->block;
    const sl_assumptions assumed = {s->lambda, s->mu, s->lipschitz,
                                    measured * pow(a->problem.noise, 2), SL_OR(s->epsilon, 0)};
    const sl_stability t = sl_stability_of(alpha, beta, assumed);
    // clang-format off
    return json_pack("{s{sf sf sf sf sf} so so sf sb so ss}",
        "assumed", "lambda", assumed.lambda, "mu", assumed.mu, "lipschitz", assumed.lipschitz,
                   "noise_energy", assumed.noise_energy, "epsilon", assumed.epsilon,
        "tangent_coefficient", sl_json_number(t.tangent),
        "normal_coefficient", sl_json_number(t.normal),
        "right_side", t.right_side,
        "conditions_hold", t.holds,
        "tangent_bound", sl_json_number(t.tangent_bound),
        "note", "For a diffusion prior, lambda, mu, lipschitz and epsilon are your assumptions: "
                "nothing here measures them.");
    // clang-format on
}

static sl_status score(const sl_settings *s, sl_acquisition *a, const sl_scan *scan,
                       sl_result *result) {
    sl_operator *op = a->scanner->op;
    sl_subspace tangent = {0};
    sl_geometry geometry;
    double beta = 0;
    while (a->round < a->protocol.rounds)
        SL_TRY(sl_acquisition_round(a));
    SL_TRY(find_tangent(a, scan, &tangent));
    op->select(op, a->lines.order, a->lines.count);
    SL_TRY(sl_subspace_geometry(op->backend, &tangent, &a->lines, &geometry));
    SL_TRY(sl_normal_gain(op, &tangent, &beta));
    sl_record_acquisition(result, a, 0);
    json_t *record = sl_geometry_record(geometry, a->protocol.train ? "neighbours" : "cloud");
    json_object_set_new(record, "beta", sl_json_number(beta));
    sl_result_set(result, "geometry", record);
    sl_result_set(result, "stability",
                  SL_GIVEN(s->lambda) ? stability_record(s, a, geometry.alpha, beta) : json_null());
    return SL_OK;
}

sl_status sl_score(sl_context *context, const sl_prior *prior, const sl_scan *scan,
                   sl_result **result) {
    const sl_settings *s = &context->settings;
    const int given = SL_GIVEN(s->lambda) + SL_GIVEN(s->mu) + SL_GIVEN(s->lipschitz);
    if (given < 3 && (given > 0 || SL_GIVEN(s->epsilon)))
        SL_REFUSE(sl_begin(context), SL_BAD_SETTING,
                  "the bounds need --lambda, --mu and --lipschitz together");
    return sl_task_do(context, SL_TASK_SCORE, score, prior, scan, result);
}
