/* Matrix products by cuBLAS, and eigenvectors by cuSOLVER. Both take column-major matrices. */
#include "backend/cuda/internal.h"

static cublasOperation_t operation(sl_matrices m) {
    return m.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static cudaDataType data_type(sl_type type) {
    return type == SL_BF16 ? CUDA_R_16BF : CUDA_R_32F;
}

/* Read by columns, our c = a b is c' = b' a'. CUBLAS_COMPUTE_32F keeps floats out of TF32. */
void sl_cuda_gemm(sl_backend *backend, const sl_gemm *g, sl_type in, sl_type out) {
    SL_ON_CARD_OF(backend);
    const cublasStatus_t status = cublasGemmStridedBatchedEx(
        ((sl_cuda *)backend)->cublas, operation(g->b), operation(g->a), g->n, g->m, g->k, &g->alpha,
        g->b.values, data_type(in), g->b.lead, (long long)g->b.stride, g->a.values, data_type(in),
        g->a.lead, (long long)g->a.stride, &g->beta, g->c, data_type(out), g->c_lead,
        (long long)g->c_stride, g->batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    sl_cuda_check_library(backend, status, "cublasGemmStridedBatchedEx");
}

static void gemm(sl_backend *backend, const sl_gemm *g) {
    sl_cuda_gemm(backend, g, SL_F32, SL_F32);
}

/* cuSOLVER's columns are our rows. */
static void eigen(sl_backend *backend, float *values, float *matrix, int n) {
    SL_ON_CARD_OF(backend);
    cusolverDnHandle_t solver = ((sl_cuda *)backend)->cusolver;
    int length = 0, info = 0;
    if (!sl_cuda_check_library(backend,
                               cusolverDnSsyevd_bufferSize(solver, CUSOLVER_EIG_MODE_VECTOR,
                                                           CUBLAS_FILL_MODE_LOWER, n, matrix, n,
                                                           values, &length),
                               "cusolverDnSsyevd_bufferSize"))
        return;
    float *work = SL_DO(backend, allocate, sizeof(float) * length + sizeof info);
    if (!work)
        return;
    int *device_info = (int *)(work + length);
    if (sl_cuda_check_library(backend,
                              cusolverDnSsyevd(solver, CUSOLVER_EIG_MODE_VECTOR,
                                               CUBLAS_FILL_MODE_LOWER, n, matrix, n, values, work,
                                               length, device_info),
                              "cusolverDnSsyevd"))
        SL_DO(backend, download, &info, device_info, sizeof info);
    SL_DO(backend, release, work);
    if (info != 0)
        sl_fail(backend->error, SL_DIVERGED, "cuSOLVER found no eigenvectors (info %d)", info);
}

void sl_cuda_fill_algebra(sl_operations *table) {
    table->gemm = gemm;
    table->eigen = eigen;
}
