/* `cs`: compressed sensing. It minimises |y - A x|^2 / 2 + lambda TV(x) by FISTA (Beck and
 * Teboulle, 2009), where TV is the isotropic total variation of the complex image. Each proximal
 * step takes a few steps on its dual, from where the last one ended. The step is 1, as A has a norm
 * of at most 1.
 */
#include "acquire/solver.h"

/* 1 / |G|^2, for the gradient G. */
static const float DUAL_STEP = 1.0f / 8;

static sl_status resolve(const sl_request *r, const sl_defaults *d, sl_protocol *p) {
    p->final_sampler.solve = SL_TUNED.cs;
    p->final_sampler.solve.weight *= p->weight;
    p->final_sampler.solve.least *= p->weight;
    return SL_OK;
}

static sl_status solve(const sl_problem *problem, const sl_sampling *sampling, float *image) {
    sl_backend *be = problem->backend;
    SL_SCOPED_POOL(pool, be->error);
    const sl_operator *op = problem->op;
    const sl_solve s = sampling->sampler.solve;
    const size_t size = sl_size(op->image);
    const float lambda = (float)fmax(s.weight * problem->noise, s.least);
    float *seen = SL_DEVICE_NEW(&pool, be, float, size),
          *ahead = SL_DEVICE_NEW(&pool, be, float, size),
          *work = SL_DEVICE_NEW(&pool, be, float, size),
          *dual = SL_DEVICE_NEW(&pool, be, float, 2 * size);
    SL_TRY(pool.error->status);
    op->adjoint(op, seen, problem->y, 1);
    SL_DO(be, combine, image, size, SL_SUM({1, seen}));
    SL_DO(be, combine, ahead, size, SL_SUM({1, seen}));
    SL_DO(be, combine, dual, 2 * size, (sl_sum){0});
    for (int i = 0; i < s.iterations; i++) {
        SL_TRY(sl_progress(sampling->monitor, pool.error, sampling->stage, i, s.iterations));
        op->normal(op, work, ahead, 1);
        SL_DO(be, combine, ahead, size, SL_SUM({1, ahead}, {1, seen}, {-1, work}));
        SL_DO(be, variation_descend, work, ahead, dual, op->image);
        for (int step = 0; step < SL_TUNED.cs_dual_steps; step++) {
            SL_DO(be, variation_ascend, dual, work, op->image, DUAL_STEP, lambda);
            SL_DO(be, variation_descend, work, ahead, dual, op->image);
        }
        const float momentum = (float)i / (float)(i + 3);
        SL_DO(be, combine, ahead, size, SL_SUM({1 + momentum, work}, {-momentum, image}));
        SL_DO(be, combine, image, size, SL_SUM({1, work}));
    }
    SL_TRY(sl_progress(sampling->monitor, pool.error, sampling->stage, s.iterations, s.iterations));
    return sl_check_samples(problem, sampling, image);
}

const sl_solver SL_CS_SOLVER = {"cs", resolve, solve, .options = "weight"};
