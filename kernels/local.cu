/* The small solves of the rule `local`. A block takes one matrix, in shared memory. */
#include "kernels/common.cuh"

namespace {

static_assert(SL_MAX_BLOCK <= WARP && SL_MAX_WHITENED <= THREADS, "a thread takes a row");

/* The extra column spreads the rows over the banks. */
template <int N> using square = double[N][N + 1];

/* L L' = s + ridge I. No exact pivot is below the ridge, so one that rounding puts there is raised.
 * Each thread computes the pivot for itself, which saves a barrier a column. */
template <int N> __device__ void cholesky(square<N> &l, const float *s, double ridge, int m) {
    const int i = static_cast<int>(threadIdx.x);
    for (int j = 0; j < m; j++) {
        if (i >= j && i < m) {
            double pivot = s[j * m + j], sum = s[i * m + j];
            for (int k = 0; k < j; k++) {
                pivot -= l[j][k] * l[j][k];
                sum -= l[i][k] * l[j][k];
            }
            pivot = sqrt((pivot < 0 ? 0 : pivot) + ridge);
            l[i][j] = i == j ? pivot : sum / pivot;
        }
        __syncthreads();
    }
}

__global__ void whiten(float *p, const float *s, float ridge, int m, size_t length) {
    __shared__ square<SL_MAX_WHITENED> l;
    const size_t first_row = static_cast<size_t>(blockIdx.x) * m;
    cholesky(l, s + first_row * m, ridge, m);
    for (size_t column = threadIdx.x; column < length; column += THREADS) {
        float *x = p + first_row * length + column;
        for (int i = 0; i < m; i++) {
            double sum = x[i * length];
            for (int k = 0; k < i; k++)
                sum -= l[i][k] * x[k * length];
            x[i * length] = static_cast<float>(sum / l[i][i]);
        }
    }
}

/* trace(inverse(L L') q) is the sum of w q w' over the rows w of inverse(L). A thread solves for a
 * column of the inverse, and then takes a row of it. */
__global__ void local_gain(double *gains, const float *s, const float *q, float ridge, int m) {
    __shared__ square<SL_MAX_BLOCK> l, inverse;
    const size_t offset = static_cast<size_t>(blockIdx.x) * m * m;
    const int own = static_cast<int>(threadIdx.x);
    cholesky(l, s + offset, ridge, m);
    for (int i = own; i < m; i++) {
        double sum = i == own ? 1 : 0;
        for (int k = own; k < i; k++)
            sum -= l[i][k] * inverse[k][own];
        inverse[i][own] = sum / l[i][i];
    }
    __syncthreads();
    double trace = 0;
    for (int a = 0; own < m && a <= own; a++)
        for (int b = 0; b <= own; b++)
            trace += inverse[own][a] * (q + offset)[a * m + b] * inverse[own][b];
    trace = warp_sum(trace);
    if (own == 0)
        gains[blockIdx.x] = trace;
}

} // namespace

cudaError_t sl_launch_whiten(float *p, const float *s, float ridge, int batch, int m, int length,
                             cudaStream_t stream) {
    return launch(whiten, batch, THREADS, stream, p, s, ridge, m, length);
}

cudaError_t sl_launch_local_gain(double *gains, const float *s, const float *q, float ridge,
                                 int count, int m, cudaStream_t stream) {
    return launch(local_gain, count, WARP, stream, gains, s, q, ridge, m);
}
