/* Projection and backprojection, with the vector lanes along the detector and along image rows. */
#include "backend/cpu/internal.h"

enum { RUN = 256 }; /* bins or pixels that are summed together */

SL_VECTORISED static void project_run(float *to, const float *image, sl_view v, sl_shape s,
                                      int first, int count) {
    const sl_walk walk = sl_radon_walk(v, s);
    float sums[RUN];
    memset(sums, 0, sizeof(float) * count);
    for (int line = 0; v.gain != 0 && line < walk.lines; line++) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            sums[i] += sl_radon_cross(v, walk, image, line, first + i);
    }
    for (size_t i = 0; i < (size_t)count; i++)
        to[(first + i) * s.channels] = v.gain * sums[i];
}

static void project(sl_backend *backend, float *y, const float *x, const sl_radon *r) {
    const sl_shape s = r->image;
#pragma omp parallel for collapse(2) schedule(static, 1)
    for (size_t j = 0; j < (size_t)r->count; j++)
        for (size_t n = 0; n < (size_t)s.batch; n++)
            for (int c = 0; c < s.channels; c++)
                for (int first = 0; first < r->bins; first += RUN)
                    project_run(y + (n * r->count + j) * r->bins * s.channels + c,
                                x + n * sl_sample_size(s) + c, r->views[j], s, first,
                                SL_MIN(RUN, r->bins - first));
}

SL_VECTORISED static void smear_run(float *row, const float *profiles, sl_radon r, int y, int first,
                                    int count) {
    const int channels = r.image.channels;
    float sums[RUN];
    memset(sums, 0, sizeof(float) * count);
    for (int j = 0; j < r.count; j++, profiles += (size_t)r.bins * channels) {
        const sl_view v = r.views[j];
        if (v.gain == 0)
            continue;
#pragma omp simd
        for (int i = 0; i < count; i++)
            sums[i] += v.gain * sl_radon_smear(v, profiles, channels, r.bins, first + i, y);
    }
    for (size_t i = 0; i < (size_t)count; i++)
        row[(first + i) * channels] = sums[i];
}

static void backproject(sl_backend *backend, float *x, const float *y, const sl_radon *r) {
    const sl_shape s = r->image;
#pragma omp parallel for collapse(2)
    for (size_t n = 0; n < (size_t)s.batch; n++)
        for (int row = 0; row < s.height; row++)
            for (int c = 0; c < s.channels; c++)
                for (int first = 0; first < s.width; first += RUN)
                    smear_run(x + (n * s.height + row) * s.width * s.channels + c,
                              y + n * r->count * r->bins * s.channels + c, *r, row, first,
                              SL_MIN(RUN, s.width - first));
}

void sl_cpu_fill_radon(sl_operations *table) {
    table->project = project;
    table->backproject = backproject;
}
