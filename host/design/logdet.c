#include "design/logdet.h"

#include "design/greedy.h"

sl_status sl_logdet_choose(sl_backend *backend, const sl_subspace *subspace, sl_lines *lines,
                           int added) {
    SL_SCOPED_POOL(pool, backend->error);
    const int n = subspace->rank, count = subspace->candidates;
    const size_t square = (size_t)n * n;
    double *ridge = SL_NEW(&pool, double, square);
    for (size_t i = 0; ridge && i < square; i += n + 1)
        ridge[i] = sqrt(SL_TAU);
    double *factor = sl_to_device(&pool, backend, ridge, square, sizeof(double));
    double *roots = SL_DEVICE_NEW(&pool, backend, double, count *square);
    double *scratch = SL_DEVICE_NEW(&pool, backend, double, (square + n) * count);
    double *scores = SL_DEVICE_NEW(&pool, backend, double, count);
    sl_greedy greedy;
    SL_TRY(sl_greedy_start(&pool, backend, lines, &greedy));

    SL_DO(backend, gram_roots, roots, subspace->grams, count, n, scratch);
    for (int i = 0; i < lines->count + added; i++) {
        if (i >= lines->count) {
            SL_DO(backend, logdet_score, scores, factor, roots, count, n, scratch);
            SL_DO(backend, pick, greedy.order + i, greedy.closed, scores, 1, count);
        }
        SL_DO(backend, logdet_absorb, factor, roots, greedy.order + i, n, scratch);
    }
    return sl_greedy_finish(backend, greedy, lines, added);
}
