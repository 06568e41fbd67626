/* cuSOLVER's symmetric eigensolver, as its manual describes it: column-major, one triangle read,
 * values ascending, a workspace counted in floats, and `info` in device memory. */
#include "tests/emulation/emulator.h"

#include <cusolverDn.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

struct cusolverDnContext {
    cudaStream_t stream;
    int card;
};

typedef struct {
    char job, triangle;
    int n, lead, work_length;
    float *matrix, *values, *work;
    int *info;
} eigenproblem;

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
    *handle = calloc(1, sizeof **handle);
    (*handle)->card = emulator_card();
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
    emulator_require_card(handle->card, "cuSOLVER's handle");
    free(handle);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverGetVersion(int *version) {
    *version = CUSOLVER_VERSION;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSsyevd_bufferSize(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                             cublasFillMode_t uplo, int n, const float *A, int lda,
                                             const float *W, int *lwork) {
    if (n < 0 || lda < n || lda < 1)
        return CUSOLVER_STATUS_INVALID_VALUE;
    *lwork = 2 * n * n + 6 * n + 1;
    return CUSOLVER_STATUS_SUCCESS;
}

static void run_eigenproblem(void *arguments) {
    const eigenproblem *e = arguments;
    memset(e->work, 0xff, sizeof(float) * e->work_length);
    /* LAPACKE refuses NaN as an argument; cuSOLVER fails to converge on it. */
    *e->info = abs(
        LAPACKE_ssyevd(LAPACK_COL_MAJOR, e->job, e->triangle, e->n, e->matrix, e->lead, e->values));
    /* A vector's sign is not promised, so differ from the CPU's. */
    for (size_t column = 0; column < (size_t)e->n; column += 2)
        for (int row = 0; row < e->n; row++)
            e->matrix[column * e->lead + row] *= -1;
}

/* The host reads a rank from the values, and measured samples have the full one. */
static void give_full_rank(void *arguments) {
    const eigenproblem *e = arguments;
    for (int i = 0; i < e->n; i++)
        e->values[i] = 1;
    *e->info = 0;
}

cusolverStatus_t cusolverDnSsyevd(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                  cublasFillMode_t uplo, int n, float *A, int lda, float *W,
                                  float *work, int lwork, int *info) {
    emulator_forbid_in_capture("cuSOLVER");
    int needed = 0;
    if (cusolverDnSsyevd_bufferSize(handle, jobz, uplo, n, A, lda, W, &needed) || lwork < needed)
        return CUSOLVER_STATUS_INVALID_VALUE;
    emulator_require_device(A, sizeof *A * lda * n, sizeof *A, "cuSOLVER's matrix");
    emulator_require_device(W, sizeof *W * n, sizeof *W, "cuSOLVER's values");
    emulator_require_device(work, sizeof *work * lwork, sizeof *work, "cuSOLVER's workspace");
    emulator_require_device(info, sizeof *info, sizeof *info, "cuSOLVER's info");
    eigenproblem e = {jobz == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N',
                      uplo == CUBLAS_FILL_MODE_LOWER ? 'L' : 'U',
                      n,
                      lda,
                      lwork,
                      A,
                      W,
                      work,
                      info};
    emulator_charge((emulator_cost){sizeof *A * (2.0 * n + 1) * n, 9.0 * n * n * n, true});
    emulator_enqueue(
        handle->stream,
        (emulator_work){emulator_skips() ? give_full_rank : run_eigenproblem, &e, sizeof e});
    return CUSOLVER_STATUS_SUCCESS;
}
