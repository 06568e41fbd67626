#include "tests/emulation/standins/convolution.h"

#include "tests/emulation/standins/numbers.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>

enum { N, C, H, W };

bool dnn_is_consistent(const dnn_convolution *c) {
    bool fits = c->x.sizes[N] == c->y.sizes[N] && c->x.sizes[C] == c->w.sizes[C] &&
                c->y.sizes[C] == c->w.sizes[N] && c->x.bf16 == c->w.bf16 &&
                (c->y.is_virtual || c->x.bf16 == c->y.bf16);
    for (int axis = 0; axis < 2; axis++) {
        const int64_t reach = (c->w.sizes[H + axis] - 1) * c->dilations[axis] + 1;
        const int64_t room = c->x.sizes[H + axis] + c->before[axis] + c->after[axis] - reach;
        fits = fits && room >= 0 && c->y.sizes[H + axis] == 1 + room / c->strides[axis];
    }
    return fits;
}

/* Moves image n between a tensor and dense [H, W, C] floats. */
static void move_image(const dnn_convolution *c, const dnn_tensor *t, int64_t n, float *dense,
                       bool out) {
    const dnn_tensor own = *t;
    for (int64_t h = 0; h < own.sizes[H]; h++) {
        for (int64_t w = 0; w < own.sizes[W]; w++) {
            size_t at = n * own.strides[N] + h * own.strides[H] + w * own.strides[W];
            for (int64_t i = 0; i < own.sizes[C]; i++, dense++, at += own.strides[C]) {
                if (out)
                    blend(own.values, at, own.bf16, c->alpha * *dense, c->beta);
                else if (c->kept_bits < 23)
                    *dense = rounded(element_at(own.values, at, own.bf16), c->kept_bits);
                else
                    *dense = element_at(own.values, at, own.bf16);
            }
        }
    }
}

/* Each row of `patches` [P Q, R S C] holds what one output pixel sees of the image [H, W, C].
 * Forward copies the image into them, and backward adds them into the image. */
static void exchange_patches(const dnn_convolution *c, float *patches, float *image) {
    const int64_t *x = c->x.sizes, *w = c->w.sizes, *y = c->y.sizes, taps = w[H] * w[W];
    for (int64_t pixel = 0; pixel < y[H] * y[W]; pixel++) {
        for (int64_t t = 0; t < taps; t++, patches += x[C]) {
            const int64_t tap = c->flipped ? taps - 1 - t : t;
            const int64_t row =
                pixel / y[W] * c->strides[0] + tap / w[W] * c->dilations[0] - c->before[0];
            const int64_t column =
                pixel % y[W] * c->strides[1] + tap % w[W] * c->dilations[1] - c->before[1];
            if (row < 0 || row >= x[H] || column < 0 || column >= x[W])
                continue;
            float *seen = image + (row * x[W] + column) * x[C];
            if (c->backward)
                cblas_saxpy((int)x[C], 1, patches, 1, seen, 1);
            else
                memcpy(patches, seen, sizeof(float) * x[C]);
        }
    }
}

/* z is laid out as y is, densely. */
static void add_residual(const dnn_convolution *c, int64_t n, float *out) {
    const int64_t channels = c->y.sizes[C], size = c->y.strides[N];
    for (int64_t first = 0; first < size; first += channels)
        for (int64_t i = 0; i < channels; i++)
            out[first + i] +=
                c->residual * element_at(c->z.values, n * size + first + i, c->z.bf16) +
                element_at(c->bias.values, i, c->bias.bf16);
}

void dnn_convolve(void *convolution) {
    const dnn_convolution *c = convolution;
    const int64_t *x = c->x.sizes, *w = c->w.sizes, *y = c->y.sizes;
    const int pixels = (int)(y[H] * y[W]), patch = (int)(w[C] * w[H] * w[W]), outputs = (int)y[C];
    float *filters = malloc(sizeof(float) * outputs * patch);
    float *patches = calloc((size_t)pixels * patch, sizeof(float));
    float *in = malloc(sizeof(float) * x[C] * x[H] * x[W]);
    float *out = malloc(sizeof(float) * pixels * outputs);
    if (c->workspace_bytes)
        memset(c->workspace, 0xff, c->workspace_bytes);
    for (int64_t k = 0; k < outputs; k++)
        move_image(c, &c->w, k, filters + k * patch, false);
    for (int64_t n = 0; n < x[N]; n++) {
        if (c->backward) {
            move_image(c, &c->y, n, out, false);
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, pixels, patch, outputs, 1, out,
                        outputs, filters, patch, 0, patches, patch);
            exchange_patches(c, patches, memset(in, 0, sizeof(float) * x[C] * x[H] * x[W]));
            move_image(c, &c->x, n, in, true);
        } else {
            move_image(c, &c->x, n, in, false);
            exchange_patches(c, patches, in);
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, pixels, outputs, patch, 1, patches,
                        patch, filters, patch, 0, out, outputs);
            if (c->fused)
                add_residual(c, n, out);
            move_image(c, &c->y, n, out, true);
        }
    }
    free(filters);
    free(patches);
    free(in);
    free(out);
}
