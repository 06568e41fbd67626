#include "acquire/solver.h"

#define SOLVERS(ROW) ROW(SL_DPS_SOLVER) ROW(SL_FORWARD_SOLVER)

#define DECLARE(solver) extern const sl_solver solver;
#define LIST(solver) &(solver),
SOLVERS(DECLARE)

const sl_solver *sl_solver_at(int index) {
    static const sl_solver *const TABLE[] = {SOLVERS(LIST) NULL};
    return TABLE[index];
}

const sl_solver *sl_preset_solver(int preset) {
    return preset == SL_PRESET_PAPER ? &SL_DPS_SOLVER : &SL_FORWARD_SOLVER;
}
