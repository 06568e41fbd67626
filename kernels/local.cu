/* The small solves of the rule `local`. */
#include "kernels/common.cuh"

namespace {

/* A thread takes a row of a matrix. That of a scan with 8 coils or more has USUAL rows. */
constexpr int USUAL = 16, BLOCK = SL_MAX_WHITENED;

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

/* A block takes some columns of one matrix, and a thread holds one of them. */
template <int M>
__global__ void __launch_bounds__(BLOCK)
    whiten(float *p, const float *s, float ridge, int m, size_t length) {
    __shared__ square<M> l;
    const size_t blocks = (length + BLOCK - 1) / BLOCK, first_row = blockIdx.x / blocks * m;
    const size_t column = blockIdx.x % blocks * BLOCK + threadIdx.x;
    cholesky(l, s + first_row * m, ridge, m);
    if (column >= length)
        return;
    p += first_row * length + column;
    /* Floats, as they are stored, so that the longest column fits in registers. */
    float x[M];
#pragma unroll
    for (int i = 0; i < M; i++)
        x[i] = i < m ? p[i * length] : 0;
#pragma unroll
    for (int i = 0; i < M; i++) {
        if (i < m) {
            double sum = x[i];
#pragma unroll
            for (int k = 0; k < i; k++)
                sum -= l[i][k] * x[k];
            p[i * length] = x[i] = static_cast<float>(sum / l[i][i]);
        }
    }
}

/* Adds column i of Z Z' to s, and of Y Z' to q. `seen` is Z beside Y. */
template <int M>
__device__ void add_products(float (&s)[M], float (&q)[M], const float (&seen)[M][2 * M + 4],
                             int i) {
#pragma unroll
    for (int k = 0; k < M; k += 4) {
        const pack<4> own = load<4>(&seen[i][k]);
#pragma unroll
        for (int j = 0; j < M; j++) {
            const pack<4> z = load<4>(&seen[j][k]), y = load<4>(&seen[j][M + k]);
            for (int v = 0; v < 4; v++) {
                s[j] += z.at[v] * own.at[v];
                q[j] += y.at[v] * own.at[v];
            }
        }
    }
}

/* Row i of a symmetric matrix becomes that of -inverse(a + ridge I), by a sweep on each pivot in
 * turn. The pivots are Cholesky's, and are raised as they are there. */
template <int M>
__device__ void invert(double (&a)[M], double (&columns)[2][M], double ridge, int i, int m) {
#pragma unroll
    for (int k = 0; k < M; k++) {
        if (k >= m)
            break;
        const double *column = columns[k % 2];
        columns[k % 2][i] = a[k];
        __syncthreads();
        const double inverse = 1 / ((column[k] < 0 ? 0 : column[k]) + ridge);
        const double factor = i == k ? -inverse : a[k] * inverse;
#pragma unroll
        for (int j = 0; j < M; j++)
            a[j] = j == k ? factor : (i == k ? 0 : a[j]) - factor * column[j];
    }
}

/* M threads take one candidate. Those past the last one work on zeros. */
template <int M>
__global__ void __launch_bounds__(BLOCK)
    local_gain(double *gains, float *s, float *q, const float *seen, float ridge, int count,
               int m) {
    constexpr int TOGETHER = BLOCK / M;
    __shared__ struct alignas(16) {
        float seen[M][2 * M + 4], s[M][M + 1];
        double columns[2][M], traces[M];
    } all[TOGETHER];
    auto &own = all[threadIdx.x / M];
    const int i = static_cast<int>(threadIdx.x % M);
    const size_t which = static_cast<size_t>(blockIdx.x) * TOGETHER + threadIdx.x / M;
    const bool active = which < static_cast<size_t>(count) && i < m;
    const size_t first = which * m * m + i;
    float s_column[M] = {}, q_column[M] = {};
    if (seen) {
#pragma unroll
        for (int j = 0; j < 2 * M; j++)
            own.seen[j / 2][j % 2 * M + i] =
                active && j < 2 * m ? seen[2 * first - i + static_cast<size_t>(j * m)] : 0;
        __syncthreads();
        add_products(s_column, q_column, own.seen, i);
    }
#pragma unroll
    for (int j = 0; j < M; j++) {
        if (active && j < m) {
            const size_t at = first + static_cast<size_t>(j * m);
            s_column[j] = s[at] - s_column[j];
            q_column[j] = q[at] - 2 * q_column[j];
            if (seen) {
                s[at] = s_column[j];
                q[at] = q_column[j];
            }
        }
        own.s[j][i] = s_column[j];
    }
    __syncthreads();
    double a[M], trace = 0;
#pragma unroll
    for (int j = 0; j < M; j++)
        a[j] = j < i ? own.s[i][j] : s_column[j]; /* the lower triangle, as Cholesky reads it */
    invert(a, own.columns, ridge, i, m);
#pragma unroll
    for (int j = 0; j < M; j++)
        trace -= a[j] * q_column[j];
    own.traces[i] = trace;
    __syncthreads();
    if (active && i == 0) {
        for (int j = 1; j < m; j++)
            trace += own.traces[j];
        gains[which] = trace;
    }
}

} // namespace

cudaError_t sl_launch_whiten(float *p, const float *s, float ridge, int batch, int m, int length,
                             cudaStream_t stream) {
    return launch(m <= USUAL ? whiten<USUAL> : whiten<SL_MAX_WHITENED>,
                  static_cast<size_t>(batch) * ((length + BLOCK - 1) / BLOCK), BLOCK, stream, p, s,
                  ridge, m, length);
}

cudaError_t sl_launch_local_gain(double *gains, float *s, float *q, const float *seen, float ridge,
                                 int count, int m, cudaStream_t stream) {
    const int together = BLOCK / (m <= USUAL ? USUAL : SL_MAX_BLOCK);
    return launch(m <= USUAL ? local_gain<USUAL> : local_gain<SL_MAX_BLOCK>,
                  (count + together - 1) / together, BLOCK, stream, gains, s, q, seen, ridge, count,
                  m);
}
