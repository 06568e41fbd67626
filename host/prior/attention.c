#include "prior/attention.h"

/* A matrix for each sample and head. */
typedef struct {
    const float *values;
    int lead, columns; /* every one has a row a pixel */
    size_t sample_stride, head_stride;
    bool transposed;
} stack;

size_t sl_attention_weights(sl_shape shape, int heads) {
    return (size_t)shape.batch * heads * sl_pixels(shape) * sl_pixels(shape);
}

/* Part `part` of an image that holds `parts` of them side by side. */
static stack channels_of(const float *image, sl_shape shape, int heads, size_t part, int parts) {
    return (stack){image + part * shape.channels, parts * shape.channels, shape.channels / heads,
                   parts * sl_sample_size(shape), shape.channels / heads, false};
}

static stack weights_of(const float *weights, sl_shape shape, int heads) {
    const size_t pixels = sl_pixels(shape);
    return (stack){weights,         (int)pixels, (int)pixels, heads * pixels * pixels,
                   pixels * pixels, false};
}

static stack transposed(stack s) {
    s.transposed = true;
    return s;
}

/* c = alpha a b. A batched product has one stride, so it takes the longer of the two axes. */
static void product(sl_backend *backend, stack c, float alpha, stack a, stack b, sl_shape shape,
                    int heads) {
    const bool by_head = heads > shape.batch;
    const stack stacks[] = {a, b, c};
    for (size_t i = 0; i < (size_t)(by_head ? shape.batch : heads); i++) {
        sl_matrices m[3];
        for (int j = 0; j < 3; j++) {
            const stack s = stacks[j];
            m[j] = (sl_matrices){s.values + i * (by_head ? s.sample_stride : s.head_stride), s.lead,
                                 by_head ? s.head_stride : s.sample_stride, s.transposed};
        }
        SL_DO(backend, gemm,
              &(sl_gemm){(float *)m[2].values, m[2].lead, m[2].stride, m[0], m[1],
                         .m = (int)sl_pixels(shape), .n = c.columns, .k = a.columns,
                         .batch = by_head ? heads : shape.batch, .alpha = alpha});
    }
}

static float score_scale(sl_shape shape, int heads) {
    return (float)sqrt((double)heads / shape.channels);
}

void sl_attention_forward(sl_backend *backend, float *y, float *weights, const float *qkv,
                          sl_shape shape, int heads) {
    const stack q = channels_of(qkv, shape, heads, 0, 3), k = channels_of(qkv, shape, heads, 1, 3);
    const stack v = channels_of(qkv, shape, heads, 2, 3), p = weights_of(weights, shape, heads);
    product(backend, p, score_scale(shape, heads), q, transposed(k), shape, heads);
    SL_DO(backend, softmax_forward, weights, sl_pixels(shape) * shape.batch * heads, p.columns);
    product(backend, channels_of(y, shape, heads, 0, 1), 1, p, v, shape, heads);
}

void sl_attention_backward(sl_backend *backend, float *dqkv, float *scratch, const float *dy,
                           const float *weights, const float *qkv, sl_shape shape, int heads) {
    enum { Q, K, V };
    stack x[3], dx[3];
    for (size_t part = Q; part <= V; part++) {
        x[part] = channels_of(qkv, shape, heads, part, 3);
        dx[part] = channels_of(dqkv, shape, heads, part, 3);
    }
    const stack p = weights_of(weights, shape, heads), dp = weights_of(scratch, shape, heads);
    const stack dout = channels_of(dy, shape, heads, 0, 1);
    product(backend, dx[V], 1, transposed(p), dout, shape, heads);
    product(backend, dp, 1, dout, transposed(x[V]), shape, heads);
    SL_DO(backend, softmax_backward, scratch, weights, sl_pixels(shape) * shape.batch * heads,
          p.columns);
    product(backend, dx[Q], score_scale(shape, heads), dp, x[K], shape, heads);
    product(backend, dx[K], score_scale(shape, heads), transposed(dp), x[Q], shape, heads);
}
