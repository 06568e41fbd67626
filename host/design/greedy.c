#include "design/greedy.h"

sl_status sl_greedy_start(sl_pool *pool, sl_backend *backend, const sl_lines *lines,
                          sl_greedy *greedy) {
    int *sorted = SL_NEW(pool, int, lines->candidates);
    for (int j = lines->first, count = 0; sorted && j < lines->end; j++)
        if (lines->closed[j])
            sorted[count++] = j;
    *greedy =
        (sl_greedy){sl_to_device(pool, backend, sorted, lines->candidates, sizeof(int)),
                    SL_DEVICE_NEW(pool, backend, double, lines->candidates),
                    sl_to_device(pool, backend, lines->closed, lines->candidates, sizeof(int))};
    return pool->error->status;
}

sl_status sl_greedy_finish(sl_backend *backend, sl_greedy greedy, sl_lines *lines, int added) {
    SL_SCOPED_POOL(pool, backend->error);
    const int *chosen = sl_fetch(&pool, backend, greedy.order + lines->count, added, sizeof(int));
    const double *gains =
        sl_to_host(&pool, backend, greedy.gains + lines->count, added, sizeof(double));
    SL_TRY(backend->error->status);
    for (int i = 0; i < added; i++) {
        if (chosen[i] < 0 || chosen[i] >= lines->candidates || lines->closed[chosen[i]])
            SL_REFUSE(backend->error, SL_DEVICE_FAILED, "%s chose line %d, which is not open",
                      backend->device, chosen[i]);
        sl_lines_take(lines, chosen[i]);
        lines->gains[lines->count - 1] = gains[i];
    }
    return SL_OK;
}
