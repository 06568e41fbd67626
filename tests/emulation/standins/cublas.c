/* cuBLAS's strided batched product, as its manual describes it: column-major, with leading
 * dimensions in elements, and alpha and beta read from the host at the call. */
#include "tests/emulation/emulator.h"
#include "tests/emulation/standins/numbers.h"

#include <cblas.h>
#include <cublas_v2.h>
#include <stdlib.h>
#include <string.h>

struct cublasContext {
    cudaStream_t stream;
    void *workspace;
    int card;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    emulator_forbid_in_capture("cublasCreate");
    *handle = calloc(1, sizeof **handle);
    (*handle)->card = emulator_card();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    emulator_require_card(handle->card, "cuBLAS's handle");
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t handle, int *version) {
    *version = CUBLAS_VERSION;
    return CUBLAS_STATUS_SUCCESS;
}

/* This also drops the caller's workspace. */
cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t streamId) {
    *handle = (struct cublasContext){streamId, NULL, handle->card};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace,
                                     size_t workspaceSizeInBytes) {
    emulator_require_device(workspace, workspaceSizeInBytes, 256, "cuBLAS's workspace");
    handle->workspace = workspace;
    return CUBLAS_STATUS_SUCCESS;
}

/* Products here always sum in float, as this mode asks. */
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    return mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION ? CUBLAS_STATUS_SUCCESS
                                                                    : CUBLAS_STATUS_NOT_SUPPORTED;
}

/* op(X), which is rows x columns. */
typedef struct {
    void *values;
    bool bf16, transposed;
    size_t rows, columns, lead, stride;
} operand;

typedef struct {
    operand a, b, c;
    float alpha, beta;
    size_t batch;
    bool tf32;
} product;

static size_t place(const operand *x, size_t n, size_t row, size_t column) {
    return n * x->stride + (x->transposed ? column + row * x->lead : row + column * x->lead);
}

static void pack(float *to, const operand *x, size_t n, bool tf32) {
    for (size_t column = 0; column < x->columns; column++) {
        for (size_t row = 0; row < x->rows; row++) {
            const float value = element_at(x->values, place(x, n, row, column), x->bf16);
            *to++ = tf32 ? rounded(value, 10) : value;
        }
    }
}

static void run_product(void *arguments) {
    const product *p = arguments;
    const size_t m = p->c.rows, n = p->c.columns, k = p->a.columns;
    float *a = malloc(sizeof(float) * (m * k + k * n + m * n)), *b = a + m * k, *c = b + k * n;
    for (size_t i = 0; i < p->batch; i++) {
        pack(a, &p->a, i, p->tf32);
        pack(b, &p->b, i, p->tf32);
        cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, (int)m, (int)n, (int)k, p->alpha, a,
                    (int)m, b, (int)k, 0, c, (int)m);
        for (size_t column = 0; column < n; column++)
            for (size_t row = 0; row < m; row++)
                blend(p->c.values, place(&p->c, i, row, column), p->c.bf16, c[row + column * m],
                      p->beta);
    }
    free(a);
}

static void write_identity(void *arguments) {
    const operand *c = &((const product *)arguments)->c;
    for (size_t column = 0; column < c->columns; column++)
        for (size_t row = 0; row < c->rows; row++)
            blend(c->values, place(c, 0, row, column), c->bf16, (float)(row == column), 0);
}

/* A matrix that the whole batch shares is read once. */
static double bytes_of(const operand *x, size_t batch) {
    return (double)((x->bf16 ? 2 : 4) * x->rows * x->columns * (x->stride ? batch : 1));
}

static bool is_valid(const operand *x, size_t batch, const char *name) {
    const size_t bytes = x->bf16 ? 2 : 4;
    if (x->lead < (x->transposed ? x->columns : x->rows))
        return false;
    emulator_require_device(
        x->values, bytes * (place(x, batch - 1, x->rows - 1, x->columns - 1) + 1), bytes, name);
    return true;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype,
                                          int lda, long long int strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long int strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long int strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    if (!handle->workspace)
        emulator_forbid_in_capture("cuBLAS without a workspace of the caller's");
    const bool bf16 = Atype == CUDA_R_16BF, tf32 = computeType == CUBLAS_COMPUTE_32F_FAST_TF32;
    if (Atype != Btype || !(bf16 || Atype == CUDA_R_32F) ||
        !(Ctype == Atype || Ctype == CUDA_R_32F) ||
        !(computeType == CUBLAS_COMPUTE_32F || (tf32 && !bf16)))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (m < 0 || n < 0 || k < 0 || batchCount < 0)
        return CUBLAS_STATUS_INVALID_VALUE;
    EMULATOR_REQUIRE(m && n && k && batchCount, "empty products are not emulated");
    product p = {{(void *)A, bf16, transa != CUBLAS_OP_N, m, k, lda, strideA},
                 {(void *)B, bf16, transb != CUBLAS_OP_N, k, n, ldb, strideB},
                 {C, Ctype == CUDA_R_16BF, false, m, n, ldc, strideC},
                 *(const float *)alpha,
                 *(const float *)beta,
                 batchCount,
                 tf32};
    if (!is_valid(&p.a, p.batch, "cuBLAS's A") || !is_valid(&p.b, p.batch, "cuBLAS's B") ||
        !is_valid(&p.c, p.batch, "cuBLAS's C"))
        return CUBLAS_STATUS_INVALID_VALUE;
    EMULATOR_REQUIRE(C != A && C != B && (batchCount == 1 || strideC >= m),
                     "cuBLAS's C overlaps an input or itself");
    /* The host's work follows the rank of a Gram matrix, so a skipped one has full rank. */
    const bool steers = emulator_skips() && A == B && batchCount == 1 && k > m && p.beta == 0;
    emulator_charge((emulator_cost){bytes_of(&p.a, p.batch) + bytes_of(&p.b, p.batch) +
                                        bytes_of(&p.c, p.batch) * (p.beta == 0 ? 1 : 2),
                                    2.0 * m * n * k * batchCount, steers});
    emulator_enqueue(handle->stream, (emulator_work){steers ? write_identity : run_product,
                                                     &p,
                                                     sizeof p,
                                                     {m, n, k, batchCount}});
    return CUBLAS_STATUS_SUCCESS;
}
