#include "study/acquisition.h"

#include "core/choice.h"
#include "design/local.h"
#include "design/logdet.h"
#include "operator/mri.h"

/* `local` takes a measurement's variance to be twice the noise's, for the errors of its own model,
 * and no less than at this noise, which keeps its float arithmetic well conditioned. */
static const double LEAST_NOISE = 0.003;

typedef struct {
    sl_pool *pool, *work; /* for the outcome, and for the loop's own memory */
    const sl_protocol *protocol;
    const sl_scanner *scanner;
    const sl_monitor *monitor;
    sl_acquisition *outcome;
    sl_coils acquired; /* zero where nothing was measured */
    int measured;      /* how many of the lines are in it */
    sl_problem problem;
    sl_operator *op;
    sl_local *local;
    float *y, *cloud, *samples; /* on the device */
    int round;
} loop;

static void measure_new_lines(loop *l) {
    const sl_lines *lines = &l->outcome->lines;
    for (; l->measured < lines->count; l->measured++)
        l->scanner->measure(l->scanner->user, l->acquired, lines->order[l->measured]);
}

/* Makes the operator and the device's data those of the lines chosen so far. */
static sl_status update_problem(loop *l) {
    SL_SCOPED_POOL(host, l->pool->error);
    const size_t count = l->acquired.coils * sl_coil_size(l->acquired);
    const sl_coils scaled = sl_coils_like(&host, l->acquired);
    SL_TRY(host.error->status);
    measure_new_lines(l);
    for (size_t i = 0; i < count; i++)
        scaled.values[i] = (float complex)(l->acquired.values[i] / l->outcome->calibration.scale);
    SL_TRY(sl_fourier_to_hybrid(host.error, scaled));
    SL_DO(l->problem.backend, upload, l->y, scaled.values, count * sizeof *scaled.values);
    l->op->select(l->op, l->outcome->lines.order, l->outcome->lines.count);
    return host.error->status;
}

/* A lack of memory then shows before any sampling. */
static sl_status announce_memory(loop *l) {
    const sl_protocol *p = l->protocol;
    sl_batching cloud = {0}, final = {0};
    if (p->rounds)
        SL_TRY(sl_plan_batches(&l->problem, &p->cloud_sampler, p->cloud, &cloud));
    SL_TRY(sl_plan_batches(&l->problem, &p->final_sampler, p->samples, &final));
    l->outcome->batches[0] = cloud.batch;
    l->outcome->batches[1] = final.batch;
    l->outcome->bytes = SL_MAX(cloud.bytes, final.bytes);
    return sl_progress(l->monitor, l->pool->error,
                       sl_format(l->work, "sampling needs %.2g GB on %s",
                                 1e-9 * (double)l->outcome->bytes, l->problem.backend->device),
                       0, 0);
}

static sl_status calibrate(loop *l) {
    const sl_protocol *p = l->protocol;
    sl_acquisition *out = l->outcome;
    sl_backend *backend = l->problem.backend;
    const sl_coils sizes = l->scanner->sizes;
    const int first = sl_central_first(sizes.width, p->acs);
    l->acquired = sl_coils_like(l->work, sizes);
    SL_TRY(sl_lines_create(l->pool, sizes.width, l->scanner->first_line, l->scanner->end_line,
                           &out->lines));
    for (int i = 0; i < p->acs; i++)
        sl_lines_take(&out->lines, first + i);
    out->gap = sl_mask_fill(&out->lines, p->mask, p->prefix);
    measure_new_lines(l);
    SL_TRY(sl_calibrate(l->pool, l->acquired, first, p->acs, l->problem.prior->signal_level,
                        &out->calibration));

    SL_TRY(sl_mri_create(l->work, backend, out->calibration.maps, SL_MRI_HYBRID, &l->op));
    const size_t size = sl_size(l->op->image);
    l->y = SL_DEVICE_NEW(l->work, backend, float, sizes.coils *size);
    l->cloud = SL_DEVICE_NEW(l->work, backend, float, p->rounds ? p->cloud *size : 0);
    l->samples = SL_DEVICE_NEW(l->work, backend, float, p->samples *size);
    l->problem = (sl_problem){backend, l->problem.prior,       l->op->image, l->op,
                              l->y,    out->calibration.noise, p->precision, sl_shelf_new(l->work)};
    if (p->rounds && p->policy == SL_POLICY_LOCAL)
        SL_TRY(sl_local_create(l->work, l->op, &l->local));
    SL_TRY(l->pool->error->status);
    return announce_memory(l);
}

static sl_status draw_cloud(loop *l) {
    const sl_protocol *p = l->protocol;
    const char *stage =
        p->rounds > 1 ? sl_format(l->work, "cloud %d/%d", l->round + 1, p->rounds) : "cloud";
    const sl_drawing drawing = {
        p->cloud_sampler,        p->cloud, {p->seed, SL_STREAM_CLOUD + l->round}, stage, l->monitor,
        &l->outcome->evaluations};
    SL_TRY(update_problem(l));
    return sl_draw(&l->problem, &drawing, l->cloud);
}

static sl_status choose_lines(loop *l) {
    SL_SCOPED_POOL(pool, l->pool->error);
    const sl_protocol *p = l->protocol;
    sl_lines *lines = &l->outcome->lines;
    const int added = sl_lines_after(p, l->round + 1) - lines->count;
    sl_subspace subspace;
    SL_TRY(sl_subspace_create(&pool, l->op, l->cloud, p->cloud, &subspace));
    if (subspace.rank == 0)
        SL_REFUSE(pool.error, SL_DIVERGED,
                  "the cloud's samples are all the same, so they cannot rank the lines");
    if (p->policy == SL_POLICY_LOCAL)
        SL_TRY(sl_local_choose(l->local, l->cloud, p->cloud,
                               2 * pow(fmax(l->problem.noise, LEAST_NOISE), 2), lines, added));
    else
        SL_TRY(sl_logdet_choose(l->problem.backend, &subspace, lines, added));
    return sl_subspace_geometry(l->problem.backend, &subspace, lines, &l->outcome->geometry);
}

/* The magnitude of the mean, and the standard deviation, of complex samples on the device. */
static sl_status summarise(loop *l, const float *samples, int count, float *magnitude,
                           float *spread) {
    SL_SCOPED_POOL(host, l->pool->error);
    const size_t pixels = sl_pixels(l->problem.image);
    const float complex *x =
        sl_to_host(&host, l->problem.backend, samples, count * pixels, sizeof *x);
    SL_TRY(host.error->status);
    const double scale = l->outcome->calibration.scale;
    for (size_t i = 0; i < pixels; i++) {
        double complex mean = 0;
        double energy = 0;
        for (int k = 0; k < count; k++)
            mean += x[k * pixels + i] / (double)count;
        for (int k = 0; k < count; k++)
            energy += pow(cabs(x[k * pixels + i] - mean), 2);
        if (magnitude)
            magnitude[i] = (float)(scale * cabs(mean));
        spread[i] = count > 1 ? (float)(scale * sqrt(energy / (count - 1))) : NAN;
    }
    return SL_OK;
}

static sl_status reconstruct(loop *l) {
    const sl_protocol *p = l->protocol;
    sl_acquisition *out = l->outcome;
    const sl_drawing drawing = {p->final_sampler, p->samples, {p->seed, SL_STREAM_IMAGE},
                                "reconstruction", l->monitor, &out->evaluations};
    SL_TRY(update_problem(l));
    SL_TRY(sl_draw(&l->problem, &drawing, l->samples));
    out->zero_filled = sl_root_sum_of_squares(l->pool, l->acquired);
    out->image = SL_NEW(l->pool, float, sl_pixels(l->problem.image));
    out->spread = SL_NEW(l->pool, float, sl_pixels(l->problem.image));
    out->has_spread = p->samples > 1 || p->rounds > 0;
    SL_TRY(summarise(l, l->samples, p->samples, out->image, out->spread));
    if (p->rounds > 0)
        return p->samples == 1 ? summarise(l, l->cloud, p->cloud, NULL, out->spread) : SL_OK;
    sl_subspace subspace;
    SL_TRY(sl_subspace_create(l->work, l->op, l->samples, p->samples, &subspace));
    return sl_subspace_geometry(l->problem.backend, &subspace, &out->lines, &out->geometry);
}

/* Runs a stage inside its profiler range, and adds its time. */
static sl_status timed(loop *l, int stage, sl_status (*work)(loop *)) {
    sl_backend *backend = l->problem.backend;
    const double start = sl_now();
    SL_DO(backend, begin_range, sl_choice_name(l->work, SL_STAGES, stage));
    work(l);
    SL_DO(backend, wait);
    SL_DO(backend, end_range);
    l->outcome->seconds[stage] += sl_now() - start;
    return backend->error->status;
}

sl_status sl_acquire(sl_pool *pool, sl_backend *backend, const sl_prior *prior,
                     const sl_protocol *protocol, const sl_scanner *scanner,
                     const sl_monitor *monitor, sl_acquisition *outcome) {
    SL_SCOPED_POOL(work, pool->error);
    *outcome = (sl_acquisition){0};
    loop l = {pool, &work, protocol, scanner, monitor, outcome, .problem = {backend, prior}};
    SL_TRY(timed(&l, SL_STAGE_CALIBRATION, calibrate));
    for (; l.round < protocol->rounds; l.round++) {
        SL_TRY(timed(&l, SL_STAGE_CLOUD, draw_cloud));
        SL_TRY(timed(&l, SL_STAGE_SELECTION, choose_lines));
    }
    return timed(&l, SL_STAGE_IMAGE, reconstruct);
}
