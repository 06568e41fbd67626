/* sl_run: play a fully sampled scan to the acquisition loop, and score what comes out. This is the
 * only place that holds the truth. */
#include "core/choice.h"
#include "study/describe.h"
#include "study/figure.h"
#include "study/result.h"

enum { FEW_CALIBRATION_LINES = 8 };

typedef struct {
    const sl_prior *prior;
    const sl_scan *scan;
} run_inputs;

static void replay_line(const void *user, sl_coils acquired, int line) {
    const float complex *full = user;
    for (size_t at = line; at < acquired.coils * sl_coil_size(acquired); at += acquired.width)
        acquired.values[at] = full[at];
}

static sl_status check_inputs(sl_error *error, const sl_prior *prior, const sl_scan *scan) {
    if (prior->channels != 2)
        SL_REFUSE(error, SL_BAD_INPUT,
                  "MRI needs a prior with 2 channels (real and imaginary), but %s has %d",
                  prior->folder, prior->channels);
    if (scan->missing_lines)
        SL_REFUSE(
            error, SL_BAD_INPUT,
            "%s is undersampled (%d of its lines are empty), but run needs all of k-space; if "
            "it is an image, give --kind image",
            scan->path, scan->missing_lines);
    return SL_OK;
}

/* Centred k-space has its energy in the middle. An image, or k-space with its centre in the
 * corners, would otherwise be reconstructed into nonsense without a word. */
static void check_centre(sl_result *result, sl_coils kspace) {
    double middle = 0, total = 0;
    for (size_t i = 0; i < kspace.coils * sl_coil_size(kspace); i++) {
        const int y = (int)(i / kspace.width % kspace.height), x = (int)(i % kspace.width);
        const double energy = pow(cabsf(kspace.values[i]), 2);
        total += energy;
        if (8 * abs(y - kspace.height / 2) <= kspace.height &&
            8 * abs(x - kspace.width / 2) <= kspace.width)
            middle += energy;
    }
    if (middle < 0.3 * total)
        sl_result_warn(result,
                       sl_format(&result->pool,
                                 "only %.0f%% of the energy is near the middle, so this may "
                                 "not be centred k-space; for an image, give --kind image",
                                 100 * middle / total));
}

static const float *reference_of(sl_pool *pool, const sl_scan *scan) {
    if (scan->is_kspace)
        return sl_root_sum_of_squares(pool, scan->data);
    float *image = SL_NEW(pool, float, sl_coil_size(scan->data));
    for (size_t i = 0; image && i < sl_coil_size(scan->data); i++)
        image[i] = cabsf(scan->data.values[i]);
    return image;
}

static json_t *metrics_record(sl_metrics m) {
    return json_pack("{so so so so ss}", "nrmse", sl_json_number(m.nrmse), "psnr",
                     sl_json_number(m.psnr), "ssim", sl_json_number(m.ssim), "psnr_head",
                     sl_json_number(m.psnr_head), "convention", "paper");
}

static void record_outcome(sl_result *result, const sl_protocol *p, const sl_acquisition *a,
                           double total_seconds) {
    json_t *lines = json_array(), *seconds = json_object();
    for (int i = 0; i < a->lines.count; i++)
        json_array_append_new(lines, json_integer(a->lines.order[i]));
    for (int stage = 0; stage < SL_STAGE_COUNT; stage++)
        json_object_set_new(seconds, sl_choice_name(&result->pool, SL_STAGES, stage),
                            json_real(round(1e4 * a->seconds[stage]) / 1e4));
    json_object_set_new(seconds, "total", json_real(round(1e4 * total_seconds) / 1e4));
    const char *spread = p->samples > 1 ? "final samples" : a->has_spread ? "last cloud" : NULL;
    sl_result_set(result, "lines", lines);
    sl_result_set(result, "geometry",
                  json_pack("{si so so ss}", "rank", a->geometry.rank, "alpha",
                            sl_json_number(a->geometry.alpha), "logdet",
                            sl_json_number(a->geometry.logdet), "subspace",
                            p->rounds ? "last cloud" : "final samples"));
    sl_result_set(result, "spread", json_pack("s?", spread));
    sl_result_set(result, "calibration",
                  json_pack("{sf sf}", "scale", a->calibration.scale, "noise",
                            a->calibration.noise * a->calibration.scale));
    sl_result_set(result, "evaluations",
                  json_pack("{sI sI}", "forward", (json_int_t)a->evaluations.forward, "vjp",
                            (json_int_t)a->evaluations.vjp));
    sl_result_set(result, "memory",
                  json_pack("{sf si si}", "sampling_gb", round(1e-5 * (double)a->bytes) / 1e4,
                            "cloud_batch", a->batches[0], "final_batch", a->batches[1]));
    sl_result_set(result, "seconds", seconds);
}

static sl_status score(sl_result *result, const sl_scan *scan, const sl_protocol *protocol,
                       const sl_acquisition *a) {
    const int height = scan->data.height, width = scan->data.width;
    const float *reference = reference_of(&result->pool, scan);
    SL_TRY(result->pool.error->status);
    const sl_metrics metrics = sl_compare_images(reference, a->image, height, width);
    const sl_metrics plain = sl_compare_images(reference, a->zero_filled, height, width);
    sl_result_set(result, "metrics", metrics_record(metrics));
    sl_result_set(result, "zero_filled", metrics_record(plain));
    if (metrics.psnr_head < plain.psnr_head && a->lines.count < scan->end_line - scan->first_line)
        sl_result_warn(result, sl_format(&result->pool,
                                         "the image is %.1f dB worse than zero filling: the coil "
                                         "maps or the prior do not fit this scan",
                                         plain.psnr_head - metrics.psnr_head));
    sl_result_add_array(result, (sl_result_entry){"recon", a->image, {height, width}, 2});
    sl_result_add_array(result, (sl_result_entry){"reference", reference, {height, width}, 2});
    sl_result_add_array(result, (sl_result_entry){"std", a->spread, {height, width}, 2});
    return sl_run_figure(&result->pool, scan, protocol, a, reference, metrics, &result->figure);
}

static sl_status run(sl_context *context, const void *inputs, sl_result *result) {
    SL_SCOPED_POOL(pool, &context->error);
    const sl_prior *prior = ((const run_inputs *)inputs)->prior;
    const sl_scan *scan = ((const run_inputs *)inputs)->scan;
    const double start = sl_now();
    sl_protocol protocol;
    sl_backend *backend = NULL;
    SL_TRY(check_inputs(pool.error, prior, scan));
    SL_TRY(sl_protocol_resolve(pool.error, &context->settings, scan, &protocol));
    SL_TRY(sl_context_device(context, &pool, &backend));
    sl_result_stamp(result, backend);
    protocol.precision = sl_choose_precision(result, &context->settings, backend, SL_BF16);
    sl_result_set(result, "data", json_string(scan->is_kspace ? "measured" : "simulated"));
    sl_result_set(result, "input", sl_scan_record(scan));
    sl_result_set(result, "prior", sl_prior_record(prior));
    sl_result_set(result, "settings", sl_protocol_record(&pool, &protocol));

    sl_coils full = scan->data;
    if (scan->is_kspace)
        check_centre(result, full);
    else
        SL_TRY(sl_simulate(&pool, scan->data, protocol.simulation, &full));
    if (full.coils > 1 && protocol.acs < FEW_CALIBRATION_LINES)
        sl_result_warn(result,
                       sl_format(&pool, "%d calibration lines give poor coil maps; use %d or more",
                                 protocol.acs, FEW_CALIBRATION_LINES));

    const sl_scanner scanner = {{NULL, full.coils, full.height, full.width},
                                scan->first_line,
                                scan->end_line,
                                replay_line,
                                full.values};
    sl_acquisition acquisition;
    SL_TRY(sl_acquire(&result->pool, backend, prior, &protocol, &scanner, &context->monitor,
                      &acquisition));
    if (acquisition.gap < protocol.mask.gap)
        sl_result_warn(result,
                       sl_format(&pool, "the mask's gap of %d could not be kept; it fell to %d",
                                 protocol.mask.gap, acquisition.gap));
    SL_TRY(score(result, scan, &protocol, &acquisition));
    record_outcome(result, &protocol, &acquisition, sl_now() - start);
    return pool.error->status;
}

sl_status sl_run(sl_context *context, const sl_prior *prior, const sl_scan *scan,
                 sl_result **result) {
    return sl_result_make(context, run, &(run_inputs){prior, scan}, result);
}
