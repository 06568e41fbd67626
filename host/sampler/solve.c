#include "sampler/solve.h"

void sl_solve_ridge(const sl_operator *op, float *v, const float *b, const float *ridge,
                    int iterations, int n, sl_solve_scratch scratch) {
    sl_backend *be = op->backend;
    const size_t size = sl_size(op->image), count = n * size;
    float *r = scratch.residual, *p = scratch.direction, *q = scratch.product;
    double *curvature = scratch.dots[2];

    op->normal(op, q, v, n);
    SL_DO(be, combine, r, count, SL_SUM({1, b}, {-1, q}));
    for (int i = 0; i < iterations; i++) {
        double *energy = scratch.dots[i % 2], *previous = scratch.dots[1 - i % 2];
        SL_DO(be, dot, energy, r, r, n, size);
        if (i == 0)
            SL_DO(be, combine, p, count, SL_SUM({1, r}));
        else
            SL_DO(be, add_ratio, p, r, (sl_term){1, p}, energy, previous, n, size);
        op->normal(op, q, p, n);
        SL_DO(be, combine, q, count, SL_SUM_BY(ridge, {1, q}, {1, p}));
        SL_DO(be, dot, curvature, p, q, n, size);
        SL_DO(be, add_ratio, v, v, (sl_term){1, p}, energy, curvature, n, size);
        if (i + 1 < iterations)
            SL_DO(be, add_ratio, r, r, (sl_term){-1, q}, energy, curvature, n, size);
    }
}

sl_solve_scratch sl_solve_scratch_new(sl_pool *pool, sl_backend *be, size_t size) {
    double **dots = SL_NEW(pool, double *, 3);
    for (int i = 0; dots && i < 3; i++)
        dots[i] = SL_DEVICE_NEW(pool, be, double, SL_DOT_PARTS);
    return (sl_solve_scratch){SL_DEVICE_NEW(pool, be, float, size),
                              SL_DEVICE_NEW(pool, be, float, size),
                              SL_DEVICE_NEW(pool, be, float, size), dots};
}
