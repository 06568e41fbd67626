/* cuSOLVER's batched Jacobi eigenvectors and its Cholesky solve, as its manual describes them:
 * column-major, with `info` in device memory, and never in a graph. They read only the triangle
 * that they are told to, and spoil their workspace. */
#include "tests/emulation/emulator.h"

#include <cusolverDn.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct cusolverDnContext {
    cudaStream_t stream;
    int card;
};

enum { HOST_WORKSPACE = 64 };

cusolverStatus_t cusolverGetVersion(int *version) {
    *version = CUSOLVER_VERSION;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
    emulator_forbid_in_capture("cusolverDnCreate");
    *handle = calloc(1, sizeof **handle);
    (*handle)->card = emulator_card();
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
    emulator_require_card(handle->card, "cuSOLVER's handle");
    free(handle);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t *params) {
    *params = malloc(1);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t params) {
    free(params);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateSyevjInfo(syevjInfo_t *info) {
    *info = malloc(1);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXsyevjSetTolerance(syevjInfo_t info, double tolerance) {
    return tolerance > 0 ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;
}

cusolverStatus_t cusolverDnDestroySyevjInfo(syevjInfo_t info) {
    free(info);
    return CUSOLVER_STATUS_SUCCESS;
}

/* Of any of the three calls. */
typedef struct {
    void *a, *b, *work;
    int *info;
    size_t work_bytes;
    int n, count;
    char triangle;
} call;

/* How many kernels the real library launches is its own affair; this counts one. */
static cusolverStatus_t enqueue(cusolverDnHandle_t handle, void (*run)(void *), call c,
                                emulator_cost cost) {
    emulator_forbid_in_capture("cuSOLVER");
    if (c.work_bytes)
        emulator_require_device(c.work, c.work_bytes, 16, "cuSOLVER's workspace");
    emulator_charge(cost);
    emulator_enqueue(handle->stream, (emulator_work){run, &c, sizeof c});
    return CUSOLVER_STATUS_SUCCESS;
}

static char triangle_of(cublasFillMode_t uplo) {
    return uplo == CUBLAS_FILL_MODE_LOWER ? 'L' : 'U';
}

static void run_eigenvectors(void *arguments) {
    const call *c = arguments;
    const size_t n = c->n;
    memset(c->work, 0xff, c->work_bytes);
    for (size_t i = 0; i < (size_t)c->count; i++) {
        float complex *a = (float complex *)c->a + i * n * n;
        const bool failed =
            LAPACKE_cheev(LAPACK_COL_MAJOR, 'V', c->triangle, c->n, a, c->n, (float *)c->b + i * n);
        c->info[i] = failed ? c->n + 1 : 0;
        for (size_t at = 0; at < n * n; at++) { /* a vector's phase is anyone's choice */
            const size_t column = at / n;
            a[at] = failed ? NAN : a[at] * cexpf(I * (float)column);
        }
    }
}

cusolverStatus_t cusolverDnCheevjBatched_bufferSize(cusolverDnHandle_t handle,
                                                    cusolverEigMode_t jobz, cublasFillMode_t uplo,
                                                    int n, const cuComplex *A, int lda,
                                                    const float *W, int *lwork, syevjInfo_t params,
                                                    int batchSize) {
    *lwork = n * n * batchSize;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCheevjBatched(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                         cublasFillMode_t uplo, int n, cuComplex *A, int lda,
                                         float *W, cuComplex *work, int lwork, int *info,
                                         syevjInfo_t params, int batchSize) {
    EMULATOR_REQUIRE(jobz == CUSOLVER_EIG_MODE_VECTOR && lda == n && params,
                     "only eigenvectors of matrices without gaps are emulated");
    if (n < 1 || batchSize < 1 || lwork < n * n * batchSize)
        return CUSOLVER_STATUS_INVALID_VALUE;
    const size_t bytes = sizeof *A * n * n * batchSize;
    emulator_require_device(A, bytes, sizeof *A, "cuSOLVER's matrices");
    emulator_require_device(W, sizeof *W * n * batchSize, sizeof *W, "cuSOLVER's eigenvalues");
    emulator_require_device(info, sizeof *info * batchSize, sizeof *info, "cuSOLVER's info");
    return enqueue(handle, run_eigenvectors,
                   (call){A, W, work, info, sizeof *work * lwork, n, batchSize, triangle_of(uplo)},
                   (emulator_cost){2 * (double)bytes, 100 * pow(n, 3) * batchSize});
}

static void run_factor(void *arguments) {
    const call *c = arguments;
    memset(c->work, 0xff, c->work_bytes);
    *c->info = abs(LAPACKE_zpotrf(LAPACK_COL_MAJOR, c->triangle, c->n, c->a, c->n));
}

static void run_solve(void *arguments) {
    const call *c = arguments;
    LAPACKE_zpotrs(LAPACK_COL_MAJOR, c->triangle, c->n, c->count, c->a, c->n, c->b, c->n);
    *c->info = 0;
}

static size_t require_columns(const void *a, cudaDataType type, int64_t n, int64_t lead,
                              int64_t count, const int *info) {
    EMULATOR_REQUIRE(type == CUDA_C_64F && lead == n,
                     "only double complex matrices without gaps are emulated");
    const size_t bytes = sizeof(double complex) * n * count;
    emulator_require_device(a, bytes, sizeof(double complex), "cuSOLVER's matrix");
    emulator_require_device(info, sizeof *info, sizeof *info, "cuSOLVER's info");
    return bytes;
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                             cublasFillMode_t uplo, int64_t n,
                                             cudaDataType dataTypeA, const void *A, int64_t lda,
                                             cudaDataType computeType,
                                             size_t *workspaceInBytesOnDevice,
                                             size_t *workspaceInBytesOnHost) {
    *workspaceInBytesOnDevice = sizeof(double complex) * n;
    *workspaceInBytesOnHost = HOST_WORKSPACE;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                  cublasFillMode_t uplo, int64_t n, cudaDataType dataTypeA, void *A,
                                  int64_t lda, cudaDataType computeType, void *bufferOnDevice,
                                  size_t workspaceInBytesOnDevice, void *bufferOnHost,
                                  size_t workspaceInBytesOnHost, int *info) {
    if (computeType != dataTypeA || workspaceInBytesOnDevice < sizeof(double complex) * n ||
        workspaceInBytesOnHost < HOST_WORKSPACE)
        return CUSOLVER_STATUS_INVALID_VALUE;
    memset(bufferOnHost, 0xff, workspaceInBytesOnHost);
    const size_t bytes = require_columns(A, dataTypeA, n, lda, n, info);
    return enqueue(handle, run_factor,
                   (call){A, NULL, bufferOnDevice, info, workspaceInBytesOnDevice, (int)n, 0,
                          triangle_of(uplo)},
                   (emulator_cost){(double)bytes, 4 * pow((double)n, 3) / 3});
}

cusolverStatus_t cusolverDnXpotrs(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                  cublasFillMode_t uplo, int64_t n, int64_t nrhs,
                                  cudaDataType dataTypeA, const void *A, int64_t lda,
                                  cudaDataType dataTypeB, void *B, int64_t ldb, int *info) {
    const size_t bytes = require_columns(A, dataTypeA, n, lda, n, info) +
                         2 * require_columns(B, dataTypeB, n, ldb, nrhs, info);
    return enqueue(handle, run_solve,
                   (call){(void *)A, B, NULL, info, 0, (int)n, (int)nrhs, triangle_of(uplo)},
                   (emulator_cost){(double)bytes, 8 * (double)(n * n * nrhs)});
}
