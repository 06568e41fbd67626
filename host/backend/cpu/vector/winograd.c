/* 3 x 3 convolutions by Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, 2016): a 6 x 6 patch gives 4 x
 * 4 outputs for 36 products in place of 144. A thread transforms a few patches, multiplies, and
 * transforms back, all in cache. Each transform prefetches the next patch's pixels, a few at a
 * time: in a burst, the requests would stall as the loads do.
 *
 * The polynomials are evaluated at 0, +-A, +-B and infinity. These points lose about a third as
 * much to rounding as the usual 1 and 2, and their powers are exact in a float.
 */
#include "backend/cpu/vector/integer.h"

#include <omp.h>

#define A 0.625f
#define B 1.5f

enum { SIDE = 4, SPAN = 6, POINTS = SPAN * SPAN, PATCHES = SL_PRODUCT_ROWS };
enum { SMALL_WEIGHTS = 1 << 19 };

/* A macro, so that even an unoptimised build has no call to integer code that it lacks. */
#define IS_ROUNDED(w)                                                                              \
    (SL_HAS_INTEGERS && (w)->in.type == SL_I16 && (w)->in.channels % SL_INTEGER_CHANNELS == 0)

static size_t weights_size(const sl_winograd *w) {
    return POINTS * whole_vectors(w->out.channels) * w->in.channels;
}

/* Small weights are cheap to read again, so few patches go together and stay in the nearest cache.
 */
static size_t most_patches(const sl_winograd *w) {
    return weights_size(w) < SMALL_WEIGHTS ? PATCHES / 3 : PATCHES;
}

/* Floats from one point's patches to the next's. The extra line spreads them over the cache. */
static size_t point_lead(const sl_winograd *w) {
    return most_patches(w) * whole_vectors(SL_MAX(w->in.channels, w->out.channels)) + 16;
}

/* Each point's products replace the inputs of the point before it. After them, one patch waits to
 * be rounded. */
static size_t thread_scratch(const sl_winograd *w) {
    return (POINTS + 1) * point_lead(w) + POINTS * whole_vectors(w->in.channels) * IS_ROUNDED(w);
}

/* Each thread's patches, then the vectors of a `target`, then a pixel of zeros. */
static size_t scratch_size(const sl_cpu *cpu, const sl_winograd *w) {
    return cpu->threads * thread_scratch(w) + 3 * whole_vectors(w->out.channels) + w->in.channels;
}

static void transform_taps(double *to, const double *g, size_t step) {
    const double a = A, b = B, points[] = {a, -a, b, -b};
    to[0] = g[0] / (a * a * b * b);
    for (size_t i = 0; i < 4; i++) {
        const double p = points[i], other = points[3 - i];
        to[(i + 1) * step] =
            (g[0] + p * (g[step] + p * g[2 * step])) / (2 * p * p * (p * p - other * other));
    }
    to[5 * step] = g[2 * step];
}

/* The weights become [points, panels, in, the panel's width]. */
static void transform_weights(const sl_winograd *w, const float *weights, bool flipped) {
    const size_t in = w->in.channels, out = w->out.channels, columns = whole_vectors(out);
    for (size_t first = 0, width = 0; first < columns; first += width) {
        width = panel_width((int)(columns - first));
#pragma omp parallel for
        for (size_t at = 0; at < in * width; at++) {
            const size_t i = at / width, o = first + at % width;
            double taps[3][SPAN] = {0}, tall[SPAN][SPAN], whole[SPAN][SPAN];
            for (size_t t = 0; o < out && t < 9; t++)
                taps[t / 3][t % 3] =
                    weights[flipped ? (i * 9 + 8 - t) * out + o : (o * 9 + t) * in + i];
            for (int x = 0; x < 3; x++)
                transform_taps((double *)tall + x, (double *)taps + x, SPAN);
            for (int y = 0; y < SPAN; y++)
                transform_taps(whole[y], tall[y], 1);
            for (size_t p = 0; p < POINTS; p++)
                w->weights[(p * columns + first) * in + at] = (float)whole[p / SPAN][p % SPAN];
        }
        for (size_t p = 0; IS_ROUNDED(w) && p < POINTS; p++)
            SL_WIDE(sl_round_panel)(w->weights + (p * columns + first) * in, in, width);
    }
}

SL_INLINE void to_points(vec *to, const vec *d) {
    const vec even_a = d[4] - B * B * d[2], odd_a = d[3] - B * B * d[1];
    const vec even_b = d[4] - A * A * d[2], odd_b = d[3] - A * A * d[1];
    to[0] = A * A * B * B * d[0] + (even_a - A * A * d[2]);
    to[1] = even_a + A * odd_a;
    to[2] = even_a - A * odd_a;
    to[3] = even_b + B * odd_b;
    to[4] = even_b - B * odd_b;
    to[5] = d[5] - B * B * d[3] - A * A * odd_a;
}

SL_INLINE void from_points(vec *to, const float *from, size_t lead) {
    vec m[SPAN];
    for (int i = 0; i < SPAN; i++)
        m[i] = load(from + i * lead, LANES);
    const vec even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    to[0] = m[0] + even_a + even_b;
    to[1] = A * odd_a + B * odd_b;
    to[2] = A * A * even_a + B * B * even_b;
    to[3] = m[5] + A * A * A * odd_a + B * B * B * odd_b;
}

typedef struct {
    size_t sample;
    int top, left;
} place;

static place place_of(sl_shape s, size_t patch) {
    const size_t across = (s.width + SIDE - 1) / SIDE, down = (s.height + SIDE - 1) / SIDE;
    return (place){patch / across / down, (int)(patch / across % down) * SIDE,
                   (int)(patch % across) * SIDE};
}

SL_INLINE void read_channels(float *to, size_t lead, const float *pixels[SPAN][SPAN], size_t next,
                             size_t c, int n) {
    vec half[SPAN][SPAN], d[SPAN], points[SPAN];
    for (int x = 0; x < SPAN; x++) {
        for (int y = 0; y < SPAN; y++)
            d[y] = load(pixels[y][x] + c, n);
        to_points(half[x], d);
    }
    for (int y = 0; y < SPAN; y++) {
        for (int x = 0; x < SPAN; x++)
            d[x] = half[x][y];
        to_points(points, d);
        for (int x = SPAN - SIDE; x < SPAN; x++)
            __builtin_prefetch(pixels[y][x] + next + c);
        for (int x = 0; x < SPAN; x++, to += lead)
            store(to + c, points[x], LANES);
    }
}

static void read_patch(float *to, size_t lead, const float *image, sl_shape s, place at,
                       const float *zeros) {
    const float *pixels[SPAN][SPAN];
    for (int i = 0, y = at.top - 1; i < SPAN; i++, y++)
        for (int j = 0, x = at.left - 1; j < SPAN; j++, x++)
            pixels[i][j] = y < 0 || y >= s.height || x < 0 || x >= s.width
                               ? zeros
                               : image + ((at.sample * s.height + y) * s.width + x) * s.channels;
    EACH_VECTOR(c, n, s.channels, read_channels(to, lead, pixels, (size_t)SIDE * s.channels, c, n));
}

typedef struct {
    float *image, *modulated; /* either may be NULL */
    sl_shape shape;
    const float *bias, *gain, *shift;
    bool silu;
    sl_residual residuals[2];
    size_t lead;
    float unit; /* of the patch in hand */
} target;

SL_INLINE void fetch_outputs(const target *t, size_t at) {
    if (t->image)
        __builtin_prefetch(t->image + at);
    if (t->modulated)
        __builtin_prefetch(t->modulated + at);
    if (t->residuals[0].values)
        __builtin_prefetch((const float *)t->residuals[0].values + at);
}

/* Runs the statements for each pixel i of a patch that lies in the image, with `at` its index. */
#define EACH_PIXEL(...)                                                                            \
    do {                                                                                           \
        _Pragma("GCC unroll 16") for (int i = 0; i < SIDE * SIDE; i++) {                           \
            const size_t at = first + c + i / SIDE * down + i % SIDE * across;                     \
            if (i / SIDE < rows && i % SIDE < columns) {                                           \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
        }                                                                                          \
    } while (0)

/* `rows` and `columns` of the patch lie in the image, from index `first` on. */
SL_INLINE void write_channels(const target *t, const float *from, size_t first, int rows,
                              int columns, size_t c, int n) {
    const size_t lead = t->lead, across = t->shape.channels, down = across * t->shape.width;
    vec half[SPAN][SIDE], v[SIDE * SIDE];
    for (int x = 0; x < SPAN; x++)
        from_points(half[x], from + x * lead + c, SPAN * lead);
    for (size_t y = 0; y < SIDE; y++)
        from_points(v + y * SIDE, (float *)half + y * LANES, (size_t)SIDE * LANES);
    const vec bias = load(t->bias + c, LANES), gain = load(t->gain + c, LANES),
              shift = load(t->shift + c, LANES);
    for (int i = 0; i < SIDE * SIDE; i++)
        v[i] = v[i] * t->unit + bias;
    for (const sl_residual *r = t->residuals; r < t->residuals + 2; r++)
        if (r->values)
            EACH_PIXEL(v[i] += r->weight * load((const float *)r->values + at, n));
    if (t->image)
        EACH_PIXEL(store(t->image + at, v[i], n));
    if (t->silu)
        EACH_PIXEL(fetch_outputs(t, at + SIDE * across);
                   store(t->modulated + at, silu(v[i] * gain + shift), n));
    else
        EACH_PIXEL(fetch_outputs(t, at + SIDE * across);
                   if (t->modulated) store(t->modulated + at, v[i] * gain + shift, n));
}

static size_t index_of(sl_shape s, place at) {
    return ((at.sample * s.height + at.top) * s.width + at.left) * s.channels;
}

static void write_patch(target t, const float *from, float unit, place at) {
    t.unit = unit;
    const sl_shape s = t.shape;
    const int rows = SL_MIN(s.height - at.top, SIDE), columns = SL_MIN(s.width - at.left, SIDE);
    const size_t first = index_of(s, at);
    if (rows < SIDE || columns < SIDE || s.channels % LANES)
        EACH_VECTOR(c, n, s.channels, write_channels(&t, from, first, rows, columns, c, n));
    else /* a copy with fewer tests in its loops */
        for (size_t c = 0; c < (size_t)s.channels; c += LANES)
            write_channels(&t, from, first, SIDE, SIDE, c, LANES);
}

static void multiply_point(const sl_winograd *w, size_t point, float *to, int patches) {
    const size_t in = w->in.channels, columns = whole_vectors(w->out.channels);
    for (size_t first = 0, width = 0; first < columns; first += width) {
        width = panel_width((int)(columns - first));
        const sl_product product = {
            to + first,        to + point_lead(w), w->weights + (point * columns + first) * in,
            .c_lead = columns, .b_lead = width,    .a_lead = whole_vectors(in),
            .a_step = 1,       .rows = patches,    .columns = (int)width,
            .depth = (int)in};
        if (IS_ROUNDED(w))
            SL_WIDE(sl_multiply_rounded)(&product);
        else
            SL_WIDE(sl_multiply)(&product);
    }
}

static void convolve_patches(const sl_winograd *w, const target *t, const float *x,
                             const float *zeros, float *points, size_t first, int count) {
    const size_t in = whole_vectors(w->in.channels), out = whole_vectors(w->out.channels);
    float units[PATCHES];
    for (int i = 0; i < count; i++) {
        float *to = points + t->lead + i * in;
        float *unrounded = IS_ROUNDED(w) ? points + (POINTS + 1) * t->lead : to;
        read_patch(unrounded, IS_ROUNDED(w) ? in : t->lead, x, w->in, place_of(w->in, first + i),
                   zeros);
        units[i] = IS_ROUNDED(w) ? SL_WIDE(sl_round_rows)(to, t->lead, unrounded, POINTS, in) : 1;
    }
    for (int point = 0; point < POINTS; point++)
        multiply_point(w, point, points + point * t->lead, count);
    for (int i = 0; i < count; i++)
        write_patch(*t, points + i * out, units[i], place_of(w->out, first + i));
}

static void convolve(const sl_cpu *cpu, const sl_winograd *w, float *y, const float *x,
                     const sl_epilogue *e, float *to, const sl_modulation *m) {
    const size_t out = whole_vectors(w->out.channels), threads = cpu->threads;
    const size_t patches = (size_t)w->in.batch * ((w->in.height + SIDE - 1) / SIDE) *
                           ((w->in.width + SIDE - 1) / SIDE);
    float *bias = cpu->scratch + threads * thread_scratch(w), *gain = bias + out,
          *shift = gain + out;
    memset(bias, 0, sizeof(float) * (3 * out + w->in.channels));
    for (int c = 0; c < w->out.channels; c++) {
        bias[c] = sl_epilogue_bias(e, c);
        gain[c] = m && m->gain ? m->gain[c] : 1;
        shift[c] = (m && m->bias ? gain[c] * m->bias[c] : 0) + (m && m->shift ? m->shift[c] : 0);
    }
    const target t = {y == to ? NULL : y,
                      to,
                      w->out,
                      bias,
                      gain,
                      shift,
                      m && m->silu,
                      {e->residuals[0], e->residuals[1]},
                      point_lead(w)};
    /* Equal groups, of whole blocks of the product's rows. */
    const size_t most = most_patches(w);
    const size_t groups = (patches + threads * most - 1) / (threads * most) * threads;
    const size_t group = ((patches + groups - 1) / groups + 3) / 4 * 4;
#pragma omp parallel for num_threads(cpu->threads)
    for (size_t first = 0; first < patches; first += group)
        convolve_patches(w, &t, x, shift + out,
                         cpu->scratch + omp_get_thread_num() * thread_scratch(w), first,
                         (int)SL_MIN(patches - first, group));
}

void SL_WIDE(sl_cpu_fill_winograd)(sl_cpu *cpu) {
    cpu->winograd_weights = weights_size;
    cpu->winograd_scratch = scratch_size;
    cpu->winograd_transform = transform_weights;
    cpu->winograd = convolve;
}
