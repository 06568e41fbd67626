/* `adjoint`: a solver without a prior, whose one image is A'y. */
#include "acquire/solver.h"

static sl_status resolve(const sl_request *r, const sl_defaults *d, sl_protocol *p) {
    if (p->rounds > 0)
        SL_WRONG_SETTING(r, "--sampler adjoint draws no cloud, so it needs a fixed --policy");
    p->samples = 1;
    return SL_OK;
}

static sl_status solve(const sl_problem *problem, const sl_sampling *sampling, float *samples) {
    problem->op->adjoint(problem->op, samples, problem->y, 1);
    return problem->backend->error->status;
}

const sl_solver SL_ADJOINT_SOLVER = {"adjoint", resolve, solve};
