/* Softmax along rows, and its gradient. A warp takes a row, so no block-wide barrier is needed. */
#include "kernels/common.cuh"

namespace {

template <typename L>
__global__ void softmax_forward(stored<L> *p, const float *scores, size_t rows, int length) {
    FOR_EACH(thread, rows * WARP) {
        const size_t first = thread / WARP * length + thread % WARP,
                     end = (thread / WARP + 1) * length;
        float top = -INFINITY, sum = 0;
        for (size_t i = first; i < end; i += WARP)
            top = fmaxf(top, scores[i]);
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            top = fmaxf(top, __shfl_xor_sync(0xffffffffu, top, distance));
        for (size_t i = first; i < end; i += WARP)
            sum += expf(scores[i] - top);
        const float scale = 1 / warp_sum(sum);
        for (size_t i = first; i < end; i += WARP)
            p[i] = scale * expf(scores[i] - top);
    }
}

template <typename L>
__global__ void softmax_backward(stored<L> *dscores, const float *dp, const stored<L> *p,
                                 size_t rows, int length) {
    FOR_EACH(thread, rows * WARP) {
        const size_t first = thread / WARP * length + thread % WARP,
                     end = (thread / WARP + 1) * length;
        float mean = 0;
        for (size_t i = first; i < end; i += WARP)
            mean += dp[i] * static_cast<float>(p[i]);
        mean = warp_sum(mean);
        for (size_t i = first; i < end; i += WARP)
            dscores[i] = static_cast<float>(p[i]) * (dp[i] - mean);
    }
}

} // namespace

cudaError_t sl_launch_softmax_forward(void *p, const float *scores, sl_type type, size_t rows,
                                      int length, cudaStream_t stream) {
    return by_type(type, [&](auto l) {
        return launch_over(softmax_forward<decltype(l)>, rows * WARP, stream, typed{p}, scores,
                           rows, length);
    });
}

cudaError_t sl_launch_softmax_backward(void *dscores, const float *dp, const void *p, sl_type type,
                                       size_t rows, int length, cudaStream_t stream) {
    return by_type(type, [&](auto l) {
        return launch_over(softmax_backward<decltype(l)>, rows * WARP, stream, typed{dscores}, dp,
                           typed{p}, rows, length);
    });
}
