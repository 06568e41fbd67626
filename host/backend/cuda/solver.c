/* Eigenvectors and linear systems by cuSOLVER, which no graph can hold. Its `info` stays on the
 * device, so the host need not wait. */
#include "backend/cuda/memory.h"

#include <cusolverDn.h>
#include <stdlib.h>

typedef struct sl_cuda_solver {
    cusolverDnHandle_t handle;
    cusolverDnParams_t params;
    syevjInfo_t jacobi;
    void *host_workspace; /* queued work may still use it */
    size_t host_bytes;
} solver;

/* The default is float's own rounding, which the sweeps do not always reach. */
static const double JACOBI_TOLERANCE = 1e-6;

#define SOLVER_CALL(backend, call, ...) sl_cuda_check_library(backend, call(__VA_ARGS__), #call)

void sl_cuda_forget_solver(sl_cuda *cuda) {
    solver *s = cuda->solver;
    if (!s)
        return;
    if (s->jacobi)
        cusolverDnDestroySyevjInfo(s->jacobi);
    if (s->params)
        cusolverDnDestroyParams(s->params);
    if (s->handle)
        cusolverDnDestroy(s->handle);
    free(s->host_workspace);
    free(s);
    cuda->solver = NULL;
}

/* It starts at its first use, since only MRI needs it. NULL on failure. */
static solver *solver_of(sl_backend *backend) {
    sl_cuda *cuda = (sl_cuda *)backend;
    if (cuda->solver)
        return cuda->solver;
    solver *s = cuda->solver = calloc(1, sizeof *s);
    if (!s)
        sl_fail(backend->error, SL_NO_MEMORY, "out of memory");
    else if (!SOLVER_CALL(backend, cusolverDnCreate, &s->handle) ||
             !SOLVER_CALL(backend, cusolverDnSetStream, s->handle, cuda->stream) ||
             !SOLVER_CALL(backend, cusolverDnCreateParams, &s->params) ||
             !SOLVER_CALL(backend, cusolverDnCreateSyevjInfo, &s->jacobi) ||
             !SOLVER_CALL(backend, cusolverDnXsyevjSetTolerance, s->jacobi, JACOBI_TOLERANCE))
        sl_cuda_forget_solver(cuda);
    return cuda->solver;
}

static void row_combinations(sl_backend *backend, float *combinations, int *kept, const float *maps,
                             float loss, int coils, int height, int width) {
    SL_ON_CARD_OF(backend);
    const solver *s = solver_of(backend);
    const size_t count = (size_t)height * coils;
    float *grams =
        s ? SL_DO(backend, allocate, sizeof(float) * (count * (2 * coils + 1) + height)) : NULL;
    if (!grams)
        return;
    float *values = grams + 2 * count * coils;
    int *info = (int *)(values + count), length = 0;
    cuComplex *vectors = (cuComplex *)grams, *work = NULL;
    SL_LAUNCH(backend, row_grams, grams, maps, coils, height, width);
    if (SOLVER_CALL(backend, cusolverDnCheevjBatched_bufferSize, s->handle,
                    CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER, coils, vectors, coils, values,
                    &length, s->jacobi, height))
        work = SL_DO(backend, allocate, sizeof *work * SL_MAX(length, 1));
    if (work && SOLVER_CALL(backend, cusolverDnCheevjBatched, s->handle, CUSOLVER_EIG_MODE_VECTOR,
                            CUBLAS_FILL_MODE_UPPER, coils, vectors, coils, values, work, length,
                            info, s->jacobi, height))
        SL_LAUNCH(backend, row_combinations, combinations, kept, grams, values, info, loss, coils,
                  height);
    SL_DO(backend, release, work);
    SL_DO(backend, release, grams);
}

static bool reserve_on_host(sl_backend *backend, solver *s, size_t bytes) {
    if (bytes <= s->host_bytes)
        return true;
    SL_DO(backend, wait);
    free(s->host_workspace);
    s->host_workspace = malloc(bytes);
    s->host_bytes = s->host_workspace ? bytes : 0;
    if (!s->host_workspace)
        sl_fail(backend->error, SL_NO_MEMORY, "out of memory");
    return s->host_workspace != NULL;
}

static void solve_positive(sl_backend *backend, float *system, int *info, const double *ridge,
                           int n, int count) {
    SL_ON_CARD_OF(backend);
    solver *s = solver_of(backend);
    const size_t matrix = (size_t)2 * n * n, sides = (size_t)2 * n * count;
    double *wide = s ? SL_DO(backend, allocate, sizeof(double) * (matrix + sides)) : NULL;
    if (!wide)
        return;
    size_t bytes = 0, host_bytes = 0;
    void *work = NULL;
    SL_LAUNCH(backend, widen, wide, system, ridge, n, n + count);
    if (SOLVER_CALL(backend, cusolverDnXpotrf_bufferSize, s->handle, s->params,
                    CUBLAS_FILL_MODE_LOWER, n, CUDA_C_64F, wide, n, CUDA_C_64F, &bytes,
                    &host_bytes) &&
        reserve_on_host(backend, s, host_bytes))
        work = SL_DO(backend, allocate, SL_MAX(bytes, 1));
    if (work &&
        SOLVER_CALL(backend, cusolverDnXpotrf, s->handle, s->params, CUBLAS_FILL_MODE_LOWER, n,
                    CUDA_C_64F, wide, n, CUDA_C_64F, work, bytes, s->host_workspace, host_bytes,
                    info) &&
        SOLVER_CALL(backend, cusolverDnXpotrs, s->handle, s->params, CUBLAS_FILL_MODE_LOWER, n,
                    count, CUDA_C_64F, wide, n, CUDA_C_64F, wide + matrix, n, info + 1))
        SL_LAUNCH(backend, narrow, system + matrix, wide + matrix, sides);
    SL_DO(backend, release, work);
    SL_DO(backend, release, wide);
}

void sl_cuda_fill_solver(sl_operations *table) {
    table->row_combinations = row_combinations;
    table->solve_positive = solve_positive;
}
