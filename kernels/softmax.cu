/* Softmax along rows, and its gradient. A warp takes a row, so no block-wide barrier is needed. */
#include "kernels/common.cuh"

namespace {

__global__ void softmax_forward(float *p, size_t rows, int length) {
    FOR_EACH(thread, rows * WARP) {
        float *row = p + thread / WARP * length, top = -INFINITY, sum = 0;
        const int lane = static_cast<int>(thread % WARP);
        for (int i = lane; i < length; i += WARP)
            top = fmaxf(top, row[i]);
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            top = fmaxf(top, __shfl_xor_sync(0xffffffffu, top, distance));
        for (int i = lane; i < length; i += WARP) {
            row[i] = expf(row[i] - top);
            sum += row[i];
        }
        const float scale = 1 / warp_sum(sum);
        for (int i = lane; i < length; i += WARP)
            row[i] *= scale;
    }
}

__global__ void softmax_backward(float *dp, const float *p, size_t rows, int length) {
    FOR_EACH(thread, rows * WARP) {
        const size_t first = thread / WARP * length + thread % WARP;
        const size_t end = (thread / WARP + 1) * length;
        float mean = 0;
        for (size_t i = first; i < end; i += WARP)
            mean += dp[i] * p[i];
        mean = warp_sum(mean);
        for (size_t i = first; i < end; i += WARP)
            dp[i] = p[i] * (dp[i] - mean);
    }
}

} // namespace

cudaError_t sl_launch_softmax_forward(float *p, size_t rows, int length, cudaStream_t stream) {
    return launch_over(softmax_forward, rows * WARP, stream, p, rows, length);
}

cudaError_t sl_launch_softmax_backward(float *dp, const float *p, size_t rows, int length,
                                       cudaStream_t stream) {
    return launch_over(softmax_backward, rows * WARP, stream, dp, p, rows, length);
}
