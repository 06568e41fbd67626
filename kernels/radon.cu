/* Projection and backprojection. Both gather, so they need no atomics and repeat exactly. */
#include "kernels/common.cuh"

namespace {

/* A thread takes a ray. */
__global__ void project(float *__restrict__ y, const float *__restrict__ x, sl_radon r) {
    const size_t channels = r.image.channels, profile = r.bins * channels;
    FOR_EACH(i, profile * r.count * r.image.batch) {
        const sl_view v = r.views[i / profile % r.count];
        const sl_walk walk = sl_radon_walk(v, r.image);
        const float *image = x + i / profile / r.count * sl_sample_size(r.image) + i % channels;
        const int bin = static_cast<int>(i % profile / channels);
        float sum = 0;
        for (int line = 0; v.gain != 0 && line < walk.lines; line++)
            sum += sl_radon_cross(v, walk, image, line, bin);
        y[i] = v.gain * sum;
    }
}

/* A thread takes a pixel. */
__global__ void backproject(float *__restrict__ x, const float *__restrict__ y, sl_radon r) {
    const size_t channels = r.image.channels, profile = r.bins * channels;
    FOR_EACH(i, sl_size(r.image)) {
        const float *profiles = y + i / sl_sample_size(r.image) * r.count * profile + i % channels;
        const int pixel = static_cast<int>(i / channels % sl_pixels(r.image));
        const int row = pixel / r.image.width, column = pixel % r.image.width;
        float sum = 0;
        for (int j = 0; j < r.count; j++) {
            const sl_view v = r.views[j];
            if (v.gain != 0)
                sum += v.gain * sl_radon_smear(v, profiles + j * profile, r.image.channels, r.bins,
                                               column, row);
        }
        x[i] = sum;
    }
}

} // namespace

cudaError_t sl_launch_project(float *y, const float *x, const sl_radon *r, cudaStream_t stream) {
    return launch_over(project,
                       static_cast<size_t>(r->image.batch) * r->count * r->bins * r->image.channels,
                       stream, y, x, *r);
}

cudaError_t sl_launch_backproject(float *x, const float *y, const sl_radon *r,
                                  cudaStream_t stream) {
    return launch_over(backproject, sl_size(r->image), stream, x, y, *r);
}
