/* sl_run and sl_recon: acquire what is left to acquire, reconstruct, and for a run compare with the
 * whole scan. */
#include "study/figure.h"
#include "study/task.h"

#include <string.h>

static const float *reference_of(sl_pool *pool, const sl_scan *scan, bool magnitude) {
    if (scan->is_kspace) {
        const size_t count = (size_t)scan->encoding.height * scan->encoding.width;
        float *copy = scan->reference ? SL_NEW(pool, float, count) : NULL;
        return copy ? memcpy(copy, scan->reference, sizeof *copy * count)
                    : sl_scan_crop(pool, scan, sl_root_sum_of_squares(pool, scan->data));
    }
    float *image = SL_NEW(pool, float, sl_coil_size(scan->data));
    for (size_t i = 0; image && i < sl_coil_size(scan->data); i++)
        image[i] = magnitude ? cabsf(scan->data.values[i]) : crealf(scan->data.values[i]);
    return image;
}

/* The paper's measure for digits, which it takes with black at -1. */
static double relative_error(const float *reference, const float *image, size_t pixels,
                             double offset) {
    double error = 0, energy = 0;
    for (size_t i = 0; i < pixels; i++) {
        error += pow((double)image[i] - reference[i], 2);
        energy += pow(reference[i] - offset, 2);
    }
    return sqrt(error / energy);
}

static sl_metrics compare(sl_result *result, const sl_acquisition *a, const sl_estimate *e,
                          const float *reference) {
    const sl_shape s = e->shape;
    const bool fastmri = a->protocol.convention == SL_CONVENTION_FASTMRI;
    const sl_metrics metrics = sl_compare_images(reference, e->image, s, fastmri);
    json_t *record = sl_metrics_record(metrics);
    if (a->problem.image.channels == 1)
        json_object_set_new(record, "relative_error",
                            sl_json_number(relative_error(reference, e->image, sl_pixels(s),
                                                          a->scanner->units.offset)));
    sl_result_set(result, "metrics", record);
    if (!e->plain)
        return metrics;
    const sl_metrics plain = sl_compare_images(reference, e->plain, s, fastmri);
    sl_result_set(result, "zero_filled", sl_metrics_record(plain));
    if (metrics.psnr_head < plain.psnr_head && a->lines.count < a->lines.end - a->lines.first)
        sl_warn(a->monitor,
                "the image is %.1f dB worse than zero filling: the coil maps or the prior do not "
                "fit this scan",
                plain.psnr_head - metrics.psnr_head);
    return metrics;
}

static void add_picture(sl_result *result, const char *name, const float *values, sl_shape s) {
    if (values)
        sl_result_add_array(result, (sl_result_entry){name, values, {s.height, s.width}, 2});
}

static sl_status acquire(sl_pool *pool, sl_acquisition *a, const sl_scan *scan,
                         sl_estimate *estimate) {
    const sl_protocol *p = &a->protocol;
    do {
        for (int last = p->target_nrmse > 0 ? a->round + 1 : p->rounds;
             a->round < SL_MIN(last, p->rounds);)
            SL_TRY(sl_acquisition_round(a));
        SL_TRY(sl_acquisition_reconstruct(a));
        SL_TRY(sl_estimate_of(pool, a, scan, estimate));
    } while (a->round < p->rounds && estimate->predicted_nrmse > p->target_nrmse);
    if (p->target_nrmse > 0 && estimate->predicted_nrmse > p->target_nrmse)
        sl_warn(a->monitor,
                "the budget ran out at a predicted NRMSE of %.3g, above the target of %.3g",
                estimate->predicted_nrmse, p->target_nrmse);
    return SL_OK;
}

/* Where the model is wrong, as with a head that folds over, a close fit does more harm than zero
 * filling. The final samples are then drawn again, as if the data were noisier. */
static sl_status loosen(sl_pool *pool, sl_acquisition *a, const sl_scan *scan,
                        sl_estimate *estimate) {
    static const double LEAST = 0.05, MOST = 0.2; /* in the prior's units */
    while (estimate->fit.amplifies && a->problem.noise < MOST) {
        a->problem.noise = fmin(fmax(2 * a->problem.noise, LEAST), MOST);
        a->loosened = true;
        a->drawn = false;
        SL_TRY(sl_acquisition_reconstruct(a));
        SL_TRY(sl_estimate_of(pool, a, scan, estimate));
    }
    return SL_OK;
}

static json_t *trust_record(const sl_acquisition *a, const sl_estimate *e) {
    double filled = 0, energy = 0;
    for (size_t i = 0; i < sl_pixels(e->shape); i++) {
        filled += pow(e->filled[i], 2);
        energy += pow(e->image[i] - a->scanner->units.offset, 2);
    }
    const char *interval = !e->interval ? NULL
                           : sl_interval_is_calibrated(a, e->fit)
                               ? "90% on simulated brain slices, about 80% on measured"
                               : "not calibrated";
    return json_pack("{so so so so so ss?}", "excess", sl_json_number(e->fit.excess),
                     "filled_share", sl_json_number(sqrt(filled / energy)), "residual",
                     sl_json_number(e->fit.residual), "prior_misfit",
                     sl_json_number(e->fit.prior_misfit), "predicted_nrmse",
                     sl_json_number(e->predicted_nrmse), "interval", interval);
}

sl_status sl_reconstruct(const sl_settings *settings, sl_acquisition *a, const sl_scan *scan,
                         sl_result *result) {
    const sl_protocol *p = &a->protocol;
    sl_estimate estimate;
    SL_TRY(acquire(&result->pool, a, scan, &estimate));
    SL_TRY(loosen(&result->pool, a, scan, &estimate));
    sl_warn_of_fit(a, estimate.fit);
    const float *reference = p->task == SL_TASK_RUN
                                 ? reference_of(&result->pool, scan, p->operator_kind == SL_MRI)
                                 : NULL;
    SL_TRY(a->pool->error->status);
    const sl_metrics metrics =
        reference ? compare(result, a, &estimate, reference) : (sl_metrics){0};
    add_picture(result, "recon", estimate.image, estimate.shape);
    add_picture(result, "reference", reference, estimate.shape);
    add_picture(result, "std", estimate.spread, estimate.shape);
    add_picture(result, "determined", estimate.determined, estimate.shape);
    add_picture(result, "filled", estimate.filled, estimate.shape);
    add_picture(result, "interval", estimate.interval, estimate.shape);
    sl_result_set(result, "trust", trust_record(a, &estimate));
    sl_result_set(result, "spread", json_pack("s?", estimate.spread_from));
    sl_record_acquisition(result, a, 0);
    return sl_run_figure(&result->pool, scan, a, &estimate, reference, metrics, &result->figure);
}

sl_status sl_run(sl_context *context, const sl_prior *prior, const sl_scan *scan,
                 sl_result **result) {
    return sl_task_do(context, SL_TASK_RUN, sl_reconstruct, prior, scan, result);
}

sl_status sl_recon(sl_context *context, const sl_prior *prior, const sl_scan *scan,
                   sl_result **result) {
    return sl_task_do(context, SL_TASK_RECON, sl_reconstruct, prior, scan, result);
}
