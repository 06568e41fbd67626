/* `zero-filled` for MRI, and `fbp` for CT: the picture of the measurements alone. */
#include "acquire/solver.h"

static float *picture(sl_pool *pool, const sl_protocol *p, const sl_calibration *c,
                      const sl_measurements *m) {
    SL_SCOPED_POOL(scratch, pool->error);
    const float *whole = c->zero_filled(c, &scratch, m);
    SL_DO(c->op->backend, wait);
    return sl_crop(pool, &p->geometry, whole);
}

const sl_solver SL_ZERO_FILLED_SOLVER = {"zero-filled", .picture = picture};
const sl_solver SL_FBP_SOLVER = {"fbp", .picture = picture};
