/* `zero-filled`: the picture of the acquired samples alone. */
#include "acquire/solver.h"

static float *picture(sl_pool *pool, const sl_protocol *p, const sl_calibration *c,
                      const sl_measurements *m) {
    SL_SCOPED_POOL(scratch, pool->error);
    if (c->zero_filled)
        return sl_crop(pool, &p->geometry, c->zero_filled(c, &scratch, m));
    sl_fail(pool->error, SL_BAD_SETTING, "--operator %s has no zero filling", p->modality->name);
    return NULL;
}

const sl_solver SL_ZERO_FILLED_SOLVER = {"zero-filled", .picture = picture};
