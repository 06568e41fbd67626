#include "assess/trust.h"

#include "sampler/solve.h"

sl_status sl_find_filled(const sl_posterior *posterior, const float *x, float *filled) {
    SL_SCOPED_POOL(pool, posterior->problem.backend->error);
    const sl_operator *op = posterior->problem.op;
    sl_backend *be = op->backend;
    const size_t size = sl_size(op->image), channels = op->image.channels;
    const float ridge[] = {
        1, (float)pow(fmax(posterior->problem.noise, SL_TUNED.least_noise) / SL_TUNED.detail, 2)};
    const float *factors = sl_to_device(&pool, be, ridge, 2, sizeof *ridge);
    float *rest = sl_to_device(&pool, be, x, size, sizeof *x);
    float *nothing = SL_DEVICE_NEW(&pool, be, float, size);
    const sl_solve_scratch scratch = sl_solve_scratch_new(&pool, be, size);
    SL_TRY(pool.error->status);
    /* With no data to fit, the solve takes from x all that A sees. */
    SL_DO(be, combine, nothing, size, (sl_sum){0});
    sl_solve_ridge(op, rest, nothing, factors, SL_TUNED.split_iterations, 1, scratch);
    const float *unseen = sl_to_host(&pool, be, rest, size, sizeof *x);
    for (size_t i = 0; unseen && i < size; i += channels) {
        const bool phased = posterior->calibration->shows_magnitude && (x[i] != 0 || x[i + 1] != 0);
        const double along =
            phased ? (x[i] * unseen[i] + x[i + 1] * unseen[i + 1]) / hypotf(x[i], x[i + 1])
                   : unseen[i];
        *filled++ = (float)(posterior->calibration->units.scale * along);
    }
    return pool.error->status;
}

static sl_status find_residual(const sl_posterior *posterior, const float *x, sl_fit *fit) {
    SL_SCOPED_POOL(pool, posterior->problem.backend->error);
    const sl_operator *op = posterior->problem.op;
    const size_t count = op->candidates * op->block;
    float *misfit = SL_DEVICE_NEW(&pool, op->backend, float, count);
    SL_TRY(pool.error->status);
    op->forward(op, misfit, x, 1);
    SL_DO(op->backend, combine, misfit, count, SL_SUM({1, posterior->problem.y}, {-1, misfit}));
    const float *r = sl_to_host(&pool, op->backend, misfit, count, sizeof *r);
    double energy = 0;
    for (size_t i = 0; r && i < count; i++)
        energy += (double)r[i] * r[i];
    const double lines = sl_lines_fitted(posterior->measurements, &posterior->protocol->geometry);
    fit->missed = sqrt(energy / (lines * (double)op->block));
    fit->residual = fit->missed / fmax(posterior->calibration->noise, SL_TUNED.least_noise);
    return pool.error->status;
}

sl_status sl_find_fit(const sl_posterior *posterior, const float *x, sl_fit *fit) {
    SL_SCOPED_POOL(pool, posterior->problem.backend->error);
    sl_backend *be = posterior->problem.backend;
    const size_t size = sl_size(posterior->problem.image),
                 channels = posterior->problem.image.channels;
    const float *image = sl_to_device(&pool, be, x, size, sizeof *x);
    float *denoised = SL_DEVICE_NEW(&pool, be, float, size);
    SL_TRY(pool.error->status);
    *fit = SL_UNKNOWN_FIT;
    SL_TRY(find_residual(posterior, image, fit));
    if (!posterior->protocol->solver->is_diffusion)
        return SL_OK;
    fit->excess = 0;
    if (posterior->calibration->excess)
        SL_TRY(posterior->calibration->excess(posterior->calibration, posterior->measurements, x,
                                              &fit->excess));
    SL_TRY(sl_renoise(&posterior->problem, SL_TUNED.probe_sigma,
                      sl_image_noise(posterior->protocol->seed, SL_NOISE_CHECK), denoised, image));
    const float *d = sl_to_host(&pool, be, denoised, size, sizeof *d);
    double error = 0, count = 0;
    for (size_t i = 0; d && i < size; i++) {
        if (channels == 1 || hypotf(x[i], x[i ^ 1]) > SL_TUNED.object_level) {
            error += pow(d[i] - x[i], 2);
            count++;
        }
    }
    fit->prior_misfit = error / fmax(count, 1) / pow(SL_TUNED.probe_sigma, 2);
    const bool fitted = posterior->protocol->fits_data;
    fit->misses_data = fitted && posterior->calibration->noise_is_measured &&
                       fit->residual > SL_TUNED.most_residual;
    fit->amplifies = fitted && fit->excess > (posterior->calibration->is_poor || posterior->loosened
                                                  ? SL_TUNED.likely_excess
                                                  : SL_TUNED.sure_excess);
    fit->unlike_prior = fitted && fit->prior_misfit > SL_TUNED.most_prior_misfit;
    return pool.error->status;
}

void sl_warn_of_fit(const sl_monitor *monitor, const sl_posterior *posterior, sl_fit fit) {
    if (posterior->is_flawed) /* its cause has been named, and explains these */
        return;
    if (posterior->loosened)
        sl_warn(monitor, "a close fit amplified errors of the coil maps, so the image fits the "
                         "data loosely: expect blur");
    if (fit.misses_data)
        sl_warn(
            monitor,
            "the image misses the data by %.1f times the noise: suspect the coil maps or motion",
            fit.residual);
    if (fit.unlike_prior)
        sl_warn(monitor, "the data are unlike the prior's images, so what it fills in and its "
                         "intervals are unreliable");
}
