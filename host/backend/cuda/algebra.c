/* Matrix products by cuBLAS, which takes column-major matrices. */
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
    SL_NOTE_SHAPE(g->m, g->n, g->k, g->batch, g->a.transposed, g->b.transposed, g->a.lead,
                  g->b.lead, g->c_lead, in, out);
    const cublasStatus_t status = cublasGemmStridedBatchedEx(
        ((sl_cuda *)backend)->cublas, operation(g->b), operation(g->a), g->n, g->m, g->k, &g->alpha,
        g->b.values, data_type(in), g->b.lead, (long long)g->b.stride, g->a.values, data_type(in),
        g->a.lead, (long long)g->a.stride, &g->beta, g->c, data_type(out), g->c_lead,
        (long long)g->c_stride, g->batch,
        in == SL_TF32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    sl_cuda_check_library(backend, status, "cublasGemmStridedBatchedEx");
}

static bool has_no_gaps(int lead, size_t stride, int rows, int columns) {
    return lead == columns && stride == (size_t)rows * columns;
}

/* Many products of a few long rows, of which cuBLAS's tiles would be mostly empty. */
static bool is_small(const sl_gemm *g) {
    return g->batch >= SL_SMALL_SIDE && SL_MAX(g->m, g->n) <= SL_SMALL_SIDE && !g->a.transposed &&
           g->b.transposed && g->alpha == 1 && g->beta == 0 &&
           has_no_gaps(g->a.lead, g->a.stride, g->m, g->k) &&
           has_no_gaps(g->b.lead, g->b.stride, g->n, g->k) &&
           has_no_gaps(g->c_lead, g->c_stride, g->m, g->n);
}

static void gemm(sl_backend *backend, const sl_gemm *g) {
    if (is_small(g))
        SL_LAUNCH(backend, small_products, g->c, g->a.values, g->b.values, g->m, g->n, g->k,
                  g->batch);
    else
        sl_cuda_gemm(backend, g, SL_F32, SL_F32);
}

void sl_cuda_fill_algebra(sl_operations *table) {
    table->gemm = gemm;
}
