/* Attention as batched products around a softmax. cuDNN's fused form has no float32, and no
 * gradient for a head of 256 channels on an A100. Scores are float whatever the images' type. */
#include "backend/cuda/internal.h"

enum { Q, K, V };

/* A matrix for each sample and head. */
typedef struct {
    const char *values;
    sl_type type;
    int lead, columns; /* every one has a row a pixel */
    size_t sample_stride, head_stride;
    bool transposed;
} stack;

static size_t rows_of(sl_shape shape, int heads) {
    return sl_pixels(shape) * shape.batch * heads;
}

/* The scratch holds float scores or dp, then the scores' gradient. */
static size_t score_bytes(sl_shape shape, int heads) {
    return (sizeof(float) * rows_of(shape, heads) * sl_pixels(shape) + 255) / 256 * 256;
}

static sl_attention_bytes attention_bytes(sl_backend *backend, sl_shape shape, int heads) {
    const size_t weights = sl_type_bytes(shape.type) * rows_of(shape, heads) * sl_pixels(shape);
    return (sl_attention_bytes){weights, score_bytes(shape, heads) + weights};
}

/* Part `part` of an image that holds `parts` of them side by side. */
static stack channels_of(const sl_attention *a, const char *image, size_t part, int parts) {
    const sl_shape s = a->shape;
    return (stack){image + part * s.channels * sl_type_bytes(s.type),
                   s.type,
                   parts * s.channels,
                   s.channels / a->heads,
                   parts * sl_sample_size(s),
                   s.channels / a->heads};
}

static stack weights_of(const sl_attention *a, const char *weights, sl_type type) {
    const size_t pixels = sl_pixels(a->shape);
    return (stack){weights,        type, (int)pixels, (int)pixels, a->heads * pixels * pixels,
                   pixels * pixels};
}

static stack transposed(stack s) {
    s.transposed = true;
    return s;
}

/* c = alpha a b. A batched product has one stride, so it takes the longer of the two axes. */
static void product(sl_backend *backend, const sl_attention *at, stack c, float alpha, stack a,
                    stack b) {
    const bool by_head = at->heads > at->shape.batch;
    const stack stacks[] = {a, b, c};
    for (size_t i = 0; i < (size_t)(by_head ? at->shape.batch : at->heads); i++) {
        sl_matrices m[3];
        for (int j = 0; j < 3; j++) {
            const stack s = stacks[j];
            const size_t offset = i * (by_head ? s.sample_stride : s.head_stride);
            m[j] = (sl_matrices){s.values + offset * sl_type_bytes(s.type), s.lead,
                                 by_head ? s.head_stride : s.sample_stride, s.transposed};
        }
        sl_cuda_gemm(backend,
                     &(sl_gemm){(void *)m[2].values, m[2].lead, m[2].stride, m[0], m[1],
                                .m = (int)sl_pixels(at->shape), .n = c.columns, .k = a.columns,
                                .batch = by_head ? at->heads : at->shape.batch, .alpha = alpha},
                     a.type, c.type);
    }
}

static float score_scale(const sl_attention *a) {
    return (float)sqrt((double)a->heads / a->shape.channels);
}

static void attention_forward(sl_backend *backend, void *y, const sl_attention *a) {
    const stack p = weights_of(a, a->kept, a->shape.type);
    product(backend, a, weights_of(a, a->scratch, SL_F32), score_scale(a),
            channels_of(a, a->qkv, Q, 3), transposed(channels_of(a, a->qkv, K, 3)));
    SL_LAUNCH(backend, softmax_forward, a->kept, a->scratch, p.type, rows_of(a->shape, a->heads),
              p.columns);
    product(backend, a, channels_of(a, y, 0, 1), 1, p, channels_of(a, a->qkv, V, 3));
}

static void attention_backward(sl_backend *backend, void *dqkv, const void *dy,
                               const sl_attention *a) {
    stack x[3], dx[3];
    for (size_t part = Q; part <= V; part++) {
        x[part] = channels_of(a, a->qkv, part, 3);
        dx[part] = channels_of(a, dqkv, part, 3);
    }
    char *slopes = (char *)a->scratch + score_bytes(a->shape, a->heads);
    const stack p = weights_of(a, a->kept, a->shape.type), dscores = weights_of(a, slopes, p.type);
    const stack dout = channels_of(a, dy, 0, 1);
    product(backend, a, dx[V], 1, transposed(p), dout);
    product(backend, a, weights_of(a, a->scratch, SL_F32), 1, dout, transposed(x[V]));
    SL_LAUNCH(backend, softmax_backward, slopes, a->scratch, a->kept, p.type,
              rows_of(a->shape, a->heads), p.columns);
    product(backend, a, dx[Q], score_scale(a), dscores, x[K]);
    product(backend, a, dx[K], score_scale(a), transposed(dscores), x[Q]);
}

void sl_cuda_fill_attention(sl_operations *table) {
    table->attention_bytes = attention_bytes;
    table->attention_forward = attention_forward;
    table->attention_backward = attention_backward;
}
