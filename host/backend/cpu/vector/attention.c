/* Attention a few queries at a time, so that its weights never leave the cache; the gradient
 * computes them again. The queries lie along the lanes, so the softmax never sums across a vector.
 */
#include "backend/cpu/vector/product.h"

#include <omp.h>

enum { VECTORS = 3, QUERIES = VECTORS * LANES };
enum { Q, K, V, DY, PARTS };

/* One head of one sample, and one thread's scratch. */
typedef struct {
    int pixels, width;
    size_t lead;            /* of the matrices that have a row a pixel */
    float *parts[PARTS];    /* [pixels, lead] */
    float *dk, *dv;         /* [pixels, lead] */
    float *p, *dp;          /* [pixels, QUERIES] */
    float *across, *result; /* [width, QUERIES] */
    int first, count;       /* the queries in hand */
} head;

static size_t thread_scratch(sl_shape s, int heads) {
    const size_t lead = whole_vectors(s.channels / heads);
    return (sl_pixels(s) * ((PARTS + 2) * lead + (size_t)2 * QUERIES) + 2 * lead * QUERIES + 15) /
           16 * 16;
}

static sl_attention_bytes attention_bytes(sl_backend *backend, sl_shape s, int heads) {
    return (sl_attention_bytes){0, sizeof(float) * ((sl_cpu *)backend)->threads *
                                       thread_scratch(s, heads)};
}

static head carve(const sl_attention *a) {
    const int width = a->shape.channels / a->heads;
    head h = {(int)sl_pixels(a->shape), width, whole_vectors(width)};
    const size_t matrix = h.pixels * h.lead;
    h.parts[0] = (float *)a->scratch + omp_get_thread_num() * thread_scratch(a->shape, a->heads);
    for (int part = 1; part < PARTS; part++)
        h.parts[part] = h.parts[part - 1] + matrix;
    h.dk = h.parts[PARTS - 1] + matrix;
    h.dv = h.dk + matrix;
    h.p = h.dv + matrix;
    h.dp = h.p + (size_t)h.pixels * QUERIES;
    h.across = h.dp + (size_t)h.pixels * QUERIES;
    h.result = h.across + h.lead * QUERIES;
    return h;
}

/* Where head `index` of the batch begins, in an image of `parts` times the channels. */
static size_t start_of(const sl_attention *a, size_t index, int parts) {
    return index / a->heads * parts * sl_sample_size(a->shape) +
           index % a->heads * (a->shape.channels / a->heads);
}

static void take_part(const head *h, int part, const float *from, size_t lead, float scale) {
    for (size_t p = 0; p < (size_t)h->pixels; p++)
        EACH_VECTOR(
            c, n, h->width,
            store(h->parts[part] + p * h->lead + c, scale * load(from + p * lead + c, n), LANES));
}

static void give_part(const head *h, float *to, size_t lead, const float *from, float scale) {
    for (size_t p = 0; p < (size_t)h->pixels; p++)
        EACH_VECTOR(c, n, h->width,
                    store(to + p * lead + c, scale * load(from + p * h->lead + c, LANES), n));
}

static float score_scale(const head *h) {
    return 1 / sqrtf((float)h->width);
}

/* The queries are scaled so that a score is a power of two's exponent. */
static void take_inputs(const head *h, const sl_attention *a, size_t index) {
    const size_t channels = a->shape.channels;
    for (int part = Q; part <= V; part++)
        take_part(h, part, (const float *)a->qkv + start_of(a, index, 3) + part * channels,
                  3 * channels, part == Q ? score_scale(h) * SL_LOG2_E : 1);
}

/* to [pixels, queries] = the part `keys` times the queries' rows of the part `queries`. */
static void compare(const head *h, float *to, int keys, int queries) {
    const float *rows = h->parts[queries] + h->first * h->lead;
    for (size_t c = 0; c < (size_t)h->width; c++)
        for (size_t q = 0; q < QUERIES; q++)
            h->across[c * QUERIES + q] = q < (size_t)h->count ? rows[q * h->lead + c] : 0;
    SL_WIDE(sl_multiply)
    (&(sl_product){to, h->parts[keys], h->across, QUERIES, QUERIES, h->lead, 1, h->pixels,
                   (int)whole_vectors(h->count), h->width});
}

/* Each query's row of `to` = its factor times the sum over pixels of its weights times the part. */
static void average(const head *h, float *to, size_t lead, const float *weights, int part,
                    const float *factors) {
    SL_WIDE(sl_multiply)
    (&(sl_product){h->result, h->parts[part], weights, QUERIES, QUERIES, 1, h->lead, h->width,
                   (int)whole_vectors(h->count), h->pixels});
    for (size_t q = 0; q < (size_t)h->count; q++)
        for (size_t c = 0; c < (size_t)h->width; c++)
            to[(h->first + q) * lead + c] = factors[q] * h->result[c * QUERIES + q];
}

/* to [pixels, lead] += weights [pixels, queries] times the queries' rows of the part. */
static void spread(const head *h, float *to, const float *weights, int part) {
    SL_WIDE(sl_multiply)
    (&(sl_product){to, weights, h->parts[part] + h->first * h->lead, h->lead, h->lead, QUERIES, 1,
                   h->pixels, (int)h->lead, h->count, h->first > 0});
}

/* Leaves the weights in p, short of a factor for each query. */
static void weigh(const head *h, float *factors) {
    compare(h, h->p, K, Q);
    const float *end = h->p + (size_t)h->pixels * QUERIES;
    for (int q = 0; q < h->count; q += LANES) {
        vec top = load(h->p + q, LANES), sum = {0};
        for (float *p = h->p + q; p < end; p += QUERIES)
            top = larger(load(p, LANES), top);
        for (float *p = h->p + q; p < end; p += QUERIES) {
            const vec weight = power_of_two(load(p, LANES) - top);
            store(p, weight, LANES);
            sum += weight;
        }
        store(factors + q, 1 / sum, LANES);
    }
}

static void attention_forward(sl_backend *backend, void *y, const sl_attention *a) {
#pragma omp parallel for num_threads(((sl_cpu *)backend)->threads)
    for (int index = 0; index < a->shape.batch * a->heads; index++) {
        head h = carve(a);
        float factors[QUERIES];
        take_inputs(&h, a, index);
        for (; (h.count = SL_MIN(h.pixels - h.first, QUERIES)) > 0; h.first += QUERIES) {
            weigh(&h, factors);
            average(&h, (float *)y + start_of(a, index, 1), a->shape.channels, h.p, V, factors);
        }
    }
}

/* Completes the weights, and turns their gradient into that of the scores. */
static void soften_gradient(const head *h, const float *factors) {
    const size_t end = (size_t)h->pixels * QUERIES;
    float *p = h->p, *dp = h->dp;
    for (int q = 0; q < h->count; q += LANES) {
        const vec factor = load(factors + q, LANES);
        vec mean = {0};
        for (size_t at = q; at < end; at += QUERIES)
            mean += load(p + at, LANES) * load(dp + at, LANES);
        mean *= factor;
        for (size_t at = q; at < end; at += QUERIES) {
            const vec weight = factor * load(p + at, LANES);
            store(p + at, weight, LANES);
            store(dp + at, weight * (load(dp + at, LANES) - mean), LANES);
        }
    }
}

static void attention_backward(sl_backend *backend, void *dqkv, const void *dy,
                               const sl_attention *a) {
    const size_t channels = a->shape.channels;
#pragma omp parallel for num_threads(((sl_cpu *)backend)->threads)
    for (int index = 0; index < a->shape.batch * a->heads; index++) {
        head h = carve(a);
        float *to = (float *)dqkv + start_of(a, index, 3), factors[QUERIES], scales[QUERIES];
        for (int q = 0; q < QUERIES; q++)
            scales[q] = score_scale(&h);
        take_inputs(&h, a, index);
        take_part(&h, DY, (const float *)dy + start_of(a, index, 1), channels, 1);
        for (; (h.count = SL_MIN(h.pixels - h.first, QUERIES)) > 0; h.first += QUERIES) {
            weigh(&h, factors);
            compare(&h, h.dp, V, DY);
            soften_gradient(&h, factors);
            average(&h, to, 3 * channels, h.dp, K, scales);
            spread(&h, h.dk, h.dp, Q);
            spread(&h, h.dv, h.p, DY);
        }
        give_part(&h, to + K * channels, 3 * channels, h.dk, 1 / SL_LOG2_E);
        give_part(&h, to + V * channels, 3 * channels, h.dv, 1);
    }
}

void SL_WIDE(sl_cpu_fill_attention)(sl_operations *table) {
    table->attention_bytes = attention_bytes;
    table->attention_forward = attention_forward;
    table->attention_backward = attention_backward;
}
