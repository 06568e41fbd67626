/* A pose of an image: shifted with wrapping, perhaps mirrored, and if complex turned in phase. */
#pragma once

#include "core/tensor.h"

typedef struct {
    int down, right; /* at least 0 */
    int mirror_y, mirror_x;
    float cosine, sine;
} sl_pose;

SL_PORTABLE int sl_wrapped(int i, int n) {
    return i < n ? i : i % n;
}

/* Moves one pixel of a batch. The way `back` undoes the way there. */
SL_PORTABLE void sl_pose_pixel(float *to, const float *from, sl_shape s, sl_pose pose, bool back,
                               size_t sample, int y, int x) {
    const int row = sl_wrapped((pose.mirror_y ? s.height - 1 - y : y) + pose.down, s.height);
    const int column = sl_wrapped((pose.mirror_x ? s.width - 1 - x : x) + pose.right, s.width);
    const size_t seen = s.channels * ((sample * s.height + y) * s.width + x);
    const size_t own = s.channels * ((sample * s.height + row) * s.width + column);
    if (s.channels == 1) {
        to[back ? own : seen] = from[back ? seen : own];
        return;
    }
    const float re = from[back ? seen : own], im = from[(back ? seen : own) + 1];
    const float sine = back ? -pose.sine : pose.sine;
    to[back ? own : seen] = pose.cosine * re - sine * im;
    to[(back ? own : seen) + 1] = pose.cosine * im + sine * re;
}
