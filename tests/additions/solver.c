/* `adjoint`: a solver without a prior, whose one image is A'y. */
#include "acquire/solver.h"

static sl_status solve(const sl_problem *problem, const sl_sampling *sampling, float *samples) {
    problem->op->adjoint(problem->op, samples, problem->y, 1);
    return problem->backend->error->status;
}

const sl_solver SL_ADJOINT_SOLVER = {"adjoint", .solve = solve};
