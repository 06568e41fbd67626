#include "study/acquisition.h"

#include "core/choice.h"
#include "design/local.h"
#include "design/logdet.h"
#include "design/ranking.h"
#include "study/round.h"

/* Where the maps carry the image's phase, an imaginary error hardly shows in the magnitude. */
static sl_local_settings local_settings(const sl_acquisition *a) {
    return (sl_local_settings){a->protocol.operator_kind == SL_MRI ? 7 : 3,
                               a->scanner->carries_phase ? 0.15 : 1};
}

/* What the rules take a measurement's variance to be. `local` treats image rows as independent,
 * where the solver averages their noise, so for MRI it takes less than the truth; the floor keeps
 * float arithmetic well conditioned. */
static double assumed_variance(const sl_acquisition *a) {
    const double variance = pow(a->problem.noise, 2);
    if (a->protocol.operator_kind != SL_MRI)
        return fmax(2 * variance, 0.01);
    return fmax((a->protocol.policy == SL_POLICY_LOCAL ? 0.25 : 2) * variance, 1.8e-5);
}

/* Runs a stage inside its profiler range, and adds its time. */
static sl_status timed(sl_acquisition *a, int stage,
                       sl_status (*work)(sl_acquisition *, const void *), const void *input) {
    sl_backend *backend = a->problem.backend;
    const double start = sl_now();
    SL_DO(backend, begin_range, sl_choice_name(a->pool, SL_STAGES, stage));
    work(a, input);
    SL_DO(backend, wait);
    SL_DO(backend, end_range);
    a->seconds[stage] += sl_now() - start;
    return backend->error->status;
}

static sl_status take_prefix(sl_acquisition *a) {
    const sl_protocol *p = &a->protocol;
    sl_lines *lines = &a->lines;
    SL_TRY(sl_lines_create(a->pool, p->candidates, p->first, p->end, lines));
    for (int i = 0; i < p->given.count; i++) /* they include the calibration lines */
        sl_lines_take(lines, p->given.indices[i]);
    for (int i = 0; p->given.count == 0 && i < p->acs; i++)
        sl_lines_take(lines, sl_central_first(p->candidates, p->acs) + i);
    if (lines->count == p->prefix)
        return SL_OK;
    if (p->prefix_policy == SL_POLICY_GUIDED)
        return sl_guided_choose(a->problem.op, &a->library, lines, p->prefix - lines->count);
    const int gap = sl_mask_fill(lines, p->mask, p->prefix);
    if (gap < p->mask.gap)
        sl_warn(a->monitor, "the mask's gap of %d could not be kept; it fell to %d", p->mask.gap,
                gap);
    return SL_OK;
}

/* A lack of memory then shows before any sampling. */
static sl_status reserve_memory(sl_acquisition *a) {
    const sl_protocol *p = &a->protocol;
    sl_backend *backend = a->problem.backend;
    const sl_operator *op = a->problem.op;
    const bool clouds = p->rounds > 0 || (p->task == SL_TASK_SCORE && !p->train);
    const bool finishes = p->task == SL_TASK_RUN || p->task == SL_TASK_RECON;
    a->problem.y = a->y = SL_DEVICE_NEW(a->pool, backend, float, op->candidates * op->block);
    a->cloud = SL_DEVICE_NEW(a->pool, backend, float, sl_size(op->image) * clouds * p->cloud);
    a->samples = SL_DEVICE_NEW(a->pool, backend, float, sl_size(op->image) * finishes * p->samples);
    SL_TRY(a->pool->error->status);
    if (p->rounds && p->policy == SL_POLICY_LOCAL)
        SL_TRY(sl_local_create(a->choosing, op, local_settings(a), &a->local));
    if (clouds)
        SL_TRY(sl_plan_batches(&a->problem, &p->cloud_sampler, p->cloud, &a->cloud_batching));
    if (finishes)
        SL_TRY(sl_plan_batches(&a->problem, &p->final_sampler, p->samples, &a->final_batching));
    const double bytes = (double)SL_MAX(a->cloud_batching.bytes, a->final_batching.bytes);
    return sl_progress(
        bytes > 0 ? a->monitor : NULL, a->pool->error,
        sl_format(a->pool, "the run needs %.2g GB on %s", 1e-9 * bytes, backend->device), 0, 0);
}

static void release_pool(void *pool) {
    sl_pool_release(pool);
}

static sl_pool *inner_pool(sl_pool *outer) {
    sl_pool *pool = SL_NEW(outer, sl_pool, 1);
    if (pool) {
        pool->error = outer->error;
        sl_own(outer, release_pool, pool);
    }
    return pool;
}

static void use_scanner(sl_acquisition *a, sl_scanner *scanner) {
    a->scanner = scanner;
    a->problem.op = scanner->op;
}

static sl_status calibrate(sl_acquisition *a, const void *scan) {
    const sl_protocol *p = &a->protocol;
    sl_problem *problem = &a->problem;
    a->seconds[SL_STAGE_CALIBRATION] += a->preparation->seconds;
    SL_TRY(sl_prepare(a->preparation, problem, scan, p, a->monitor));
    use_scanner(a, a->preparation->scanner);
    problem->image = problem->op->image;
    problem->noise = a->scanner->noise;
    problem->precision = p->precision;
    a->library = p->library;
    a->library.images = a->preparation->library.images;
    a->library.count = a->preparation->library.count;
    a->choosing = inner_pool(a->pool);
    a->refitting = inner_pool(a->pool);
    SL_TRY(a->pool->error->status);
    SL_TRY(take_prefix(a));
    return reserve_memory(a);
}

sl_status sl_acquisition_start(sl_acquisition *a, const sl_scan *scan) {
    return timed(a, SL_STAGE_CALIBRATION, calibrate, scan);
}

static sl_status draw_cloud(sl_acquisition *a, const void *unused) {
    const sl_protocol *p = &a->protocol;
    const char *stage =
        p->rounds > 1 ? sl_format(a->pool, "cloud %d/%d", a->round + 1, p->rounds) : "cloud";
    const sl_drawing drawing = {
        p->cloud_sampler, p->cloud,       {p->seed, SL_STREAM_CLOUD + a->round}, stage,
        a->monitor,       &a->evaluations};
    use_scanner(a, a->preparation->scanner);
    sl_pool_release(a->refitting);
    SL_TRY(a->scanner->measure(a->scanner, &a->lines, a->y));
    if (a->round > 0)
        return sl_draw(&a->problem, &drawing, a->cloud);
    return sl_prepared_cloud(a->preparation, &a->problem, &drawing, &a->lines, a->cloud,
                             &a->seconds[SL_STAGE_CLOUD]);
}

sl_status sl_acquisition_cloud(sl_acquisition *a) {
    return timed(a, SL_STAGE_CLOUD, draw_cloud, NULL);
}

float *sl_acquisition_mean(const sl_acquisition *a, sl_pool *pool, const float *samples,
                           int count) {
    SL_SCOPED_POOL(host, pool->error);
    const size_t size = sl_size(a->problem.image);
    const float *x = sl_to_host(&host, a->problem.backend, samples, count * size, sizeof *x);
    float *mean = SL_NEW(pool, float, size);
    for (size_t i = 0; mean && i < size; i++) {
        double sum = 0;
        for (int k = 0; k < count; k++)
            sum += x[k * size + i];
        mean[i] = (float)(sum / count);
    }
    return mean;
}

static sl_status find_subspace(sl_acquisition *a, sl_pool *pool, sl_subspace *subspace) {
    const sl_protocol *p = &a->protocol;
    if (p->policy != SL_POLICY_KNN)
        return sl_subspace_create(pool, a->problem.op, a->cloud, p->cloud, p->cloud, subspace);
    const float *coarse = sl_acquisition_mean(a, pool, a->cloud, p->cloud);
    SL_TRY(pool->error->status);
    return sl_tangent_at(pool, a->problem.op, &a->library, coarse, subspace);
}

static sl_status choose_lines(sl_acquisition *a, const void *unused) {
    SL_SCOPED_POOL(pool, a->pool->error);
    const sl_protocol *p = &a->protocol;
    const sl_operator *op = a->problem.op;
    sl_lines *lines = &a->lines;
    const int added = sl_lines_after(p, ++a->round) - lines->count;
    sl_subspace subspace = {0};
    SL_TRY(find_subspace(a, &pool, &subspace));
    if (p->policy == SL_POLICY_OWN)
        SL_TRY(sl_own_choose(p->rule, a->scanner, a->cloud, p->cloud, lines, added));
    else if (p->policy == SL_POLICY_LOCAL)
        SL_TRY(sl_local_choose(a->local, a->cloud, p->cloud, assumed_variance(a), lines, added));
    else if (p->policy == SL_POLICY_VARIANCE)
        SL_TRY(sl_variance_choose(op, a->cloud, p->cloud, lines, added));
    else if (p->policy == SL_POLICY_ENTROPY)
        SL_TRY(sl_entropy_choose(op, a->cloud, p->cloud, assumed_variance(a) / 2, lines, added));
    else if (subspace.rank > 0)
        SL_TRY(sl_logdet_choose(op->backend, &subspace, 1, lines, added));
    else
        sl_mask_fill(lines, (sl_mask){SL_MASK_EQUISPACED}, lines->count + added);
    if (subspace.rank == 0)
        sl_warn(a->monitor, "the samples of round %d are all the same, so its lines are arbitrary",
                a->round);
    return sl_subspace_geometry(op->backend, &subspace, lines, &a->geometry);
}

sl_status sl_acquisition_round(sl_acquisition *a) {
    SL_TRY(sl_acquisition_cloud(a));
    SL_TRY(timed(a, SL_STAGE_SELECTION, choose_lines, NULL));
    if (a->round == a->protocol.rounds)
        sl_pool_release(a->choosing);
    return SL_OK;
}

static sl_status refit_maps(sl_acquisition *a, const void *unused) {
    SL_SCOPED_POOL(pool, a->pool->error);
    const sl_protocol *p = &a->protocol;
    if (!p->pilots || a->scanner != a->preparation->scanner)
        return SL_OK;
    const sl_drawing drawing = {
        p->pilot_sampler, p->pilots,  {p->seed, SL_STREAM_IMAGE, 2 * SL_MAX_SAMPLES},
        "coil maps",      a->monitor, &a->evaluations};
    float *pilots =
        SL_DEVICE_NEW(&pool, a->problem.backend, float, p->pilots *sl_size(a->problem.image));
    SL_TRY(a->scanner->measure(a->scanner, &a->lines, a->y));
    SL_TRY(sl_draw(&a->problem, &drawing, pilots));
    const float *mean = sl_acquisition_mean(a, &pool, pilots, p->pilots);
    sl_scanner *refitted = NULL;
    SL_TRY(pool.error->status);
    SL_TRY(a->scanner->refit(a->scanner, a->refitting, &a->lines, mean, &refitted));
    use_scanner(a, refitted);
    return SL_OK;
}

sl_status sl_acquisition_refit(sl_acquisition *a) {
    return timed(a, SL_STAGE_IMAGE, refit_maps, NULL);
}

static sl_share final_share(sl_acquisition *a) {
    const sl_protocol *p = &a->protocol;
    return (sl_share){a->problem,
                      {p->final_sampler,
                       p->samples,
                       {p->seed, SL_STREAM_IMAGE},
                       "reconstruction",
                       a->monitor,
                       &a->evaluations},
                      a->samples};
}

bool sl_acquisitions_fit(sl_acquisition *a, sl_acquisition *b) {
    const sl_share first = final_share(a), second = final_share(b);
    return sl_can_draw_together(&first, &second);
}

sl_status sl_acquisitions_draw(sl_acquisition *const *all, int count, int batch) {
    SL_SCOPED_POOL(pool, all[0]->pool->error);
    const double start = sl_now();
    sl_share *shares = SL_NEW(&pool, sl_share, count);
    SL_TRY(pool.error->status);
    for (int i = 0; i < count; i++) {
        sl_acquisition *a = all[i];
        sl_operator *own = NULL;
        SL_TRY(a->scanner->measure(a->scanner, &a->lines, a->y));
        SL_TRY(a->scanner->copy_operator(a->scanner, &pool, a->problem.backend, &own));
        own->select(own, a->lines.order, a->lines.count);
        shares[i] = final_share(a);
        shares[i].problem.op = own;
    }
    SL_TRY(sl_draw_together(shares, count, batch));
    for (int i = 0; i < count; i++) {
        all[i]->drawn = true;
        all[i]->final_batching.batch = batch;
        all[i]->seconds[SL_STAGE_IMAGE] += (sl_now() - start) / count;
    }
    return SL_OK;
}

static sl_status draw_samples(sl_acquisition *a, const void *unused) {
    SL_SCOPED_POOL(pool, a->pool->error);
    const sl_protocol *p = &a->protocol;
    const sl_drawing drawing = final_share(a).drawing;
    SL_TRY(a->scanner->measure(a->scanner, &a->lines, a->y));
    SL_TRY(a->drawn ? sl_check_samples(&a->problem, &drawing, a->samples)
                    : sl_draw(&a->problem, &drawing, a->samples));
    sl_subspace subspace = {0};
    if (a->round > 0)
        return SL_OK;
    if (!a->scanner->pattern)
        SL_TRY(sl_subspace_create(&pool, a->problem.op, a->samples, p->samples, p->samples,
                                  &subspace));
    return sl_subspace_geometry(a->problem.backend, &subspace, &a->lines, &a->geometry);
}

sl_status sl_acquisition_reconstruct(sl_acquisition *a) {
    SL_TRY(sl_acquisition_refit(a));
    return timed(a, SL_STAGE_IMAGE, draw_samples, NULL);
}
