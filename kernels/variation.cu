/* Steps on the dual of total variation. A thread takes a pixel. */
#include "core/variation.h"
#include "kernels/common.cuh"

namespace {

__global__ void ascend(float *dual, const float *x, sl_shape s, float step, float bound) {
    FOR_EACH(i, static_cast<size_t>(s.height) * s.width) {
        sl_ascend_pixel(dual, x, s, i, step, bound);
    }
}

__global__ void descend(float *to, const float *x, const float *dual, sl_shape s) {
    FOR_EACH(i, static_cast<size_t>(s.height) * s.width) {
        sl_descend_pixel(to, x, dual, s, i);
    }
}

} // namespace

cudaError_t sl_launch_variation_ascend(float *dual, const float *x, sl_shape s, float step,
                                       float bound, cudaStream_t stream) {
    return launch_over(ascend, static_cast<size_t>(s.height) * s.width, stream, dual, x, s, step,
                       bound);
}

cudaError_t sl_launch_variation_descend(float *to, const float *x, const float *dual, sl_shape s,
                                        cudaStream_t stream) {
    return launch_over(descend, static_cast<size_t>(s.height) * s.width, stream, to, x, dual, s);
}
