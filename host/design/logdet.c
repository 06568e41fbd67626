#include "design/logdet.h"

#include "design/greedy.h"

typedef struct {
    int rank;
    double *factor, *roots;
} term;

static term start_term(sl_pool *pool, sl_backend *backend, const sl_subspace *subspace,
                       double *scratch) {
    const int n = subspace->rank;
    const size_t square = (size_t)n * n;
    double *ridge = SL_NEW(pool, double, square);
    for (size_t i = 0; ridge && i < square; i += n + 1)
        ridge[i] = sqrt(SL_TAU);
    const term t = {n, sl_to_device(pool, backend, ridge, square, sizeof(double)),
                    SL_DEVICE_NEW(pool, backend, double, subspace->candidates *square)};
    if (t.roots)
        SL_DO(backend, gram_roots, t.roots, subspace->grams, subspace->candidates, n, scratch);
    return t;
}

sl_status sl_logdet_choose(sl_backend *backend, const sl_subspace *subspaces, int count,
                           sl_lines *lines, int added) {
    SL_SCOPED_POOL(pool, backend->error);
    const int candidates = lines->candidates, before = lines->count;
    size_t most = 0;
    double score = 0;
    for (int s = 0; s < count; s++) {
        sl_geometry_scores geometry;
        if (subspaces[s].rank == 0)
            SL_REFUSE(pool.error, SL_BAD_INPUT,
                      "the images that should rank the lines are all the same");
        SL_TRY(sl_subspace_geometry(backend, &subspaces[s], lines, &geometry));
        score += geometry.logdet;
        most = SL_MAX(most, (size_t)subspaces[s].rank);
    }
    double *scratch = SL_DEVICE_NEW(&pool, backend, double, (most + 1) * most * candidates);
    double *scores = SL_DEVICE_NEW(&pool, backend, double, (size_t)count *candidates);
    term *terms = SL_NEW(&pool, term, count);
    for (int s = 0; terms && s < count; s++)
        terms[s] = start_term(&pool, backend, &subspaces[s], scratch);
    sl_greedy greedy;
    SL_TRY(sl_greedy_start(&pool, backend, lines, &greedy));

    for (int i = 0; i < before + added; i++) {
        for (size_t s = 0; i >= before && s < (size_t)count; s++)
            SL_DO(backend, logdet_score, scores + s * candidates, terms[s].factor, terms[s].roots,
                  candidates, terms[s].rank, scratch);
        if (i >= before)
            SL_DO(backend, pick, greedy.order + i, greedy.gains + i, greedy.closed, scores, count,
                  candidates);
        for (int s = 0; s < count; s++)
            SL_DO(backend, logdet_absorb, terms[s].factor, terms[s].roots, greedy.order + i,
                  terms[s].rank, scratch);
    }
    SL_TRY(sl_greedy_finish(backend, greedy, lines, added));
    for (int i = before; i < lines->count; i++) {
        lines->gains[i] -= score;
        score += lines->gains[i];
    }
    return SL_OK;
}
