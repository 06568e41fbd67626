/* Matrix products by oneDNN, and linear systems by LAPACK. */
#include "backend/cpu/internal.h"

#include <lapacke.h>
#include <omp.h>

static bool multiply_one(const sl_cpu *cpu, const sl_gemm *g, size_t i) {
    return cpu->narrow_gemm(g, i) ||
           dnnl_sgemm(g->a.transposed ? 'T' : 'N', g->b.transposed ? 'T' : 'N', g->m, g->n, g->k,
                      g->alpha, (const float *)g->a.values + i * g->a.stride, g->a.lead,
                      (const float *)g->b.values + i * g->b.stride, g->b.lead, g->beta,
                      (float *)g->c + i * g->c_stride, g->c_lead) == dnnl_success;
}

/* With a product for every thread, share out the products; otherwise oneDNN shares out each. */
static void gemm(sl_backend *backend, const sl_gemm *g) {
    int failures = 0;
    if (g->batch >= omp_get_max_threads()) {
#pragma omp parallel for reduction(+ : failures)
        for (int i = 0; i < g->batch; i++)
            failures += !multiply_one((sl_cpu *)backend, g, i);
    } else {
        for (int i = 0; i < g->batch; i++)
            failures += !multiply_one((sl_cpu *)backend, g, i);
    }
    if (failures)
        sl_fail(backend->error, SL_DEVICE_FAILED, "oneDNN failed in a matrix product");
}

static void solve_positive(sl_backend *backend, float *system, int *info, const double *ridge,
                           int n, int count) {
    sl_cpu *cpu = (sl_cpu *)backend;
    const size_t matrix = (size_t)n * n, all = matrix + (size_t)n * count;
    if (!sl_cpu_reserve(cpu, 4 * all))
        return;
    double complex *wide = (double complex *)cpu->scratch;
    for (size_t i = 0; i < all; i++)
        wide[i] = ((float complex *)system)[i];
    for (size_t i = 0; i < (size_t)n; i++)
        wide[i * n + i] += ridge[i];
    info[0] = info[1] = LAPACKE_zposv(LAPACK_COL_MAJOR, 'L', n, count, wide, n, wide + matrix, n);
    for (size_t i = matrix; i < all; i++)
        ((float complex *)system)[i] = (float complex)wide[i];
}

void sl_cpu_fill_algebra(sl_operations *table) {
    table->gemm = gemm;
    table->solve_positive = solve_positive;
}
