/* What cuBLAS and cuSOLVER leave to us: products too small for their tiles, and changes of type. */
#include "kernels/common.cuh"

namespace {

constexpr int TILE = 4, TILES = SL_SMALL_SIDE / TILE, SHARES = THREADS / TILES / TILES;
static_assert(SL_SMALL_SIDE * SL_SMALL_SIDE == THREADS, "a thread writes an entry");

/* A block takes one product. A thread takes a tile of it, and a share of the long axis. */
template <int V>
__global__ void small_products(float *c, const float *a, const float *b, int m, int n, int k) {
    __shared__ float parts[THREADS][SHARES + 1];
    const int thread = static_cast<int>(threadIdx.x), share = thread % SHARES;
    const int top = thread / SHARES / TILES * TILE, left = thread / SHARES % TILES * TILE;
    a += static_cast<size_t>(blockIdx.x) * m * k;
    b += static_cast<size_t>(blockIdx.x) * n * k;
    float sums[TILE][TILE] = {};
    for (int at = share * V; top < m && left < n && at < k; at += SHARES * V) {
        pack<V> rows[TILE], columns[TILE];
        for (int i = 0; i < TILE; i++) {
            rows[i] = load<V>(a + static_cast<size_t>(SL_MIN(top + i, m - 1)) * k + at);
            columns[i] = load<V>(b + static_cast<size_t>(SL_MIN(left + i, n - 1)) * k + at);
        }
#pragma unroll
        for (int i = 0; i < TILE * TILE * V; i++)
            sums[i / TILE % TILE][i % TILE] +=
                rows[i / TILE % TILE].at[i / TILE / TILE] * columns[i % TILE].at[i / TILE / TILE];
    }
#pragma unroll
    for (int i = 0; i < TILE * TILE; i++)
        parts[(top + i / TILE) * SL_SMALL_SIDE + left + i % TILE][share] = sums[i / TILE][i % TILE];
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < SHARES; i++)
        sum += parts[thread][i];
    const int row = thread / SL_SMALL_SIDE, column = thread % SL_SMALL_SIDE;
    if (row < m && column < n)
        c[(static_cast<size_t>(blockIdx.x) * m + row) * n + column] = sum;
}

__global__ void widen(double *to, const float *from, const double *ridge, size_t n, size_t count) {
    FOR_EACH(i, 2 * n * count) {
        const size_t column = i / (2 * n);
        to[i] = from[i] + (i % (2 * n) == 2 * column ? ridge[column] : 0);
    }
}

__global__ void narrow(float *to, const double *from, size_t count) {
    FOR_EACH(i, count) {
        to[i] = static_cast<float>(from[i]);
    }
}

} // namespace

cudaError_t sl_launch_small_products(float *c, const float *a, const float *b, int m, int n, int k,
                                     int batch, cudaStream_t stream) {
    return launch(packable(SL_F32, k, a, b) ? small_products<4> : small_products<1>, batch, THREADS,
                  stream, c, a, b, m, n, k);
}

cudaError_t sl_launch_widen(double *to, const float *from, const double *ridge, int n, int count,
                            cudaStream_t stream) {
    return launch_over(widen, size_t{2} * n * count, stream, to, from, ridge, n, count);
}

cudaError_t sl_launch_narrow(float *to, const double *from, size_t count, cudaStream_t stream) {
    return launch_over(narrow, count, stream, to, from, count);
}
