/* 3 x 3 convolutions by Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, 2016): a 6 x 6 patch gives 4 x
 * 4 outputs for 36 products in place of 144. A thread transforms a few patches, multiplies, and
 * transforms back, all in cache.
 *
 * The polynomials are evaluated at 0, +-A, +-B and infinity. These points lose about a third as
 * much to rounding as the usual 1 and 2, and their powers are exact in a float.
 */
#include "backend/cpu/vector/product.h"

#include <omp.h>

#define A 0.625f
#define B 1.5f

enum { SIDE = 4, SPAN = 6, POINTS = SPAN * SPAN, PATCHES = SL_PRODUCT_ROWS };
enum { SMALL_WEIGHTS = 1 << 19 };

static size_t weights_size(const sl_winograd *w) {
    return POINTS * whole_vectors(w->out.channels) * w->in.channels;
}

/* Floats from one point's patches to the next's. The extra line spreads them over the cache. */
static size_t point_lead(const sl_winograd *w) {
    return PATCHES * whole_vectors(SL_MAX(w->in.channels, w->out.channels)) + 16;
}

/* Each point's products replace the inputs of the point before it. */
static size_t thread_scratch(const sl_winograd *w) {
    return (POINTS + 1) * point_lead(w);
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

SL_INLINE void read_channels(float *to, size_t lead, const float *pixels[SPAN][SPAN], size_t c,
                             int n) {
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
    EACH_VECTOR(c, n, s.channels, read_channels(to, lead, pixels, c, n));
}

typedef struct {
    float *image, *modulated; /* either may be NULL */
    sl_shape shape;
    const float *bias, *gain, *shift;
    bool silu;
    sl_residual residuals[2];
    size_t lead;
} target;

/* `rows` and `columns` of the patch lie in the image, from index `first` on. */
SL_INLINE void write_channels(const target *t, const float *from, size_t first, int rows,
                              int columns, size_t c, int n) {
    const size_t lead = t->lead, channels = t->shape.channels;
    vec half[SPAN][SIDE], row[SIDE];
    for (int x = 0; x < SPAN; x++)
        from_points(half[x], from + x * lead + c, SPAN * lead);
    for (int y = 0; y < rows; y++) {
        const size_t i = first + y * channels * t->shape.width + c;
        from_points(row, (float *)half + (size_t)y * LANES, (size_t)SIDE * LANES);
        for (int x = 0; x < SIDE; x++)
            row[x] += load(t->bias + c, LANES);
        for (const sl_residual *r = t->residuals; r < t->residuals + 2; r++)
            for (int x = 0; r->values && x < columns; x++)
                row[x] += r->weight * load((const float *)r->values + i + x * channels, n);
        for (int x = 0; t->image && x < columns; x++)
            store(t->image + i + x * channels, row[x], n);
        if (!t->modulated)
            continue;
        for (int x = 0; x < SIDE; x++)
            row[x] = row[x] * load(t->gain + c, LANES) + load(t->shift + c, LANES);
        for (int x = 0; t->silu && x < SIDE; x++)
            row[x] = silu(row[x]);
        for (int x = 0; x < columns; x++)
            store(t->modulated + i + x * channels, row[x], n);
    }
}

static size_t index_of(sl_shape s, place at) {
    return ((at.sample * s.height + at.top) * s.width + at.left) * s.channels;
}

static void write_patch(target t, const float *from, place at) {
    const sl_shape s = t.shape;
    const int rows = SL_MIN(s.height - at.top, SIDE), columns = SL_MIN(s.width - at.left, SIDE);
    const size_t first = index_of(s, at);
    if (columns < SIDE || s.channels % LANES)
        EACH_VECTOR(c, n, s.channels, write_channels(&t, from, first, rows, columns, c, n));
    else /* a copy with fewer tests in its loops */
        for (size_t c = 0; c < (size_t)s.channels; c += LANES)
            write_channels(&t, from, first, rows, SIDE, c, LANES);
}

/* Starts a patch's pixels on their way into the second-level cache. */
static void fetch(const float *image, sl_shape s, place at) {
    enum { LINE = 16 };
    for (int y = 0; image && y < SL_MIN(s.height - at.top, SIDE); y++) {
        const float *row = image + index_of(s, at) + (size_t)y * s.width * s.channels;
        for (int i = 0; i < SL_MIN(s.width - at.left, SIDE) * s.channels; i += LINE)
            __builtin_prefetch(row + i, 0, 2);
    }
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
        SL_WIDE(sl_multiply)(&product);
    }
}

/* The products keep the arithmetic busy and the memory idle, so the outputs are fetched meanwhile.
 */
static void convolve_patches(const sl_winograd *w, const target *t, const float *x,
                             const float *zeros, float *points, size_t first, int count) {
    const size_t in = whole_vectors(w->in.channels), out = whole_vectors(w->out.channels);
    for (int i = 0; i < count; i++)
        read_patch(points + t->lead + i * in, t->lead, x, w->in, place_of(w->in, first + i), zeros);
    for (int point = 0; point < POINTS; point++) {
        if (point >= POINTS - count) {
            const place at = place_of(w->out, first + point - (POINTS - count));
            fetch(t->image, w->out, at);
            fetch(t->modulated, w->out, at);
            fetch(t->residuals[0].values, w->out, at);
        }
        multiply_point(w, point, points + point * t->lead, count);
    }
    for (int i = 0; i < count; i++)
        write_patch(*t, points + i * out, place_of(w->out, first + i));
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
    /* Equal groups, of whole blocks of the product's rows. Small weights are cheap to read again,
     * so their groups are kept within the smaller caches that go with narrow vectors. */
    const size_t most = LANES < 16 && weights_size(w) < SMALL_WEIGHTS ? PATCHES / 2 : PATCHES;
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
