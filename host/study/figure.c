#include "study/figure.h"

#include "core/choice.h"
#include "core/statistics.h"
#include "io/picture.h"
#include "study/canvas.h"

#include <string.h>

enum { MARGIN = 12, LEAST_PANEL = 300, LEAST_TILE = 128, MOST_TILES = 16, TILES_ACROSS = 4 };

static const sl_colour PAPER = {24, 24, 28}, BLACK = {0, 0, 0}, WHITE = {235, 235, 235};
static const sl_colour GREY = {165, 165, 170}, ORANGE = {255, 150, 40};

/* Error and spread share a scale, up to this share of the images' white. */
static const double ERROR_RANGE = 0.2;

static unsigned char level(double value) {
    return (unsigned char)lround(255 * fmin(1, fmax(0, value)));
}

static sl_colour grey(double value) {
    return (sl_colour){level(value), level(value), level(value)};
}

/* Black, red, yellow, white. */
static sl_colour heat(double value) {
    return (sl_colour){level(2.5 * value), level(2.5 * value - 1), level(4 * value - 3)};
}

/* A place on the canvas for an image of height x width, each pixel `zoom` wide. */
typedef struct {
    sl_canvas canvas;
    int top, left, height, width, zoom;
} panel;

static sl_canvas new_canvas(sl_pool *pool, int height, int width) {
    const sl_canvas canvas = {SL_NEW(pool, sl_colour, (size_t)height * width), height, width};
    if (canvas.pixels)
        sl_canvas_fill(canvas, 0, 0, height, width, PAPER);
    return canvas;
}

static void draw_image(panel p, const float *values, double black, double white,
                       sl_colour (*paint)(double)) {
    for (int y = 0; y < p.height; y++)
        for (int x = 0; x < p.width; x++)
            sl_canvas_fill(p.canvas, p.top + y * p.zoom, p.left + x * p.zoom, p.zoom, p.zoom,
                           paint((values[(size_t)y * p.width + x] - black) / (white - black)));
}

/* A CT angle is drawn as its central ray. */
static void draw_line(panel p, const sl_protocol *protocol, int line, sl_colour colour) {
    const int height = p.height * p.zoom, width = p.width * p.zoom, n = protocol->candidates;
    const int radius = SL_MIN(height, width) / 2 - 2;
    if (protocol->operator_kind == SL_MRI)
        sl_canvas_fill(p.canvas, p.top, p.left + line * width / n, height,
                       SL_MAX(1, (line + 1) * width / n - line * width / n), colour);
    if (protocol->operator_kind == SL_ROWS)
        sl_canvas_fill(p.canvas, p.top + line * p.zoom, p.left, p.zoom, width, colour);
    for (int t = -radius; protocol->operator_kind == SL_CT && t <= radius; t++) {
        const double angle = protocol->beam.degrees[line] * SL_PI / 180;
        sl_canvas_fill(p.canvas, p.top + height / 2 + (int)lround(t * cos(angle)),
                       p.left + width / 2 + (int)lround(t * sin(angle)), 2, 2, colour);
    }
}

/* The title goes above the panel, and captions on numbered lines below. */
static void title(panel p, const char *text) {
    sl_canvas_text(p.canvas, p.top - SL_TEXT_HEIGHT, p.left, text, WHITE);
}

static void caption(panel p, int line, const char *text, sl_colour colour) {
    sl_canvas_text(p.canvas, p.top + p.height * p.zoom + MARGIN / 2 + line * SL_TEXT_HEIGHT, p.left,
                   text, colour);
}

static void colour_bar(sl_pool *pool, panel p) {
    const int length = p.width * p.zoom, top = p.top + p.height * p.zoom + MARGIN / 2;
    for (int x = 0; x < length; x++)
        sl_canvas_fill(p.canvas, top, p.left + x, SL_TEXT_HEIGHT / 2, 1, heat((double)x / length));
    caption(p, 1, sl_format(pool, "0 to %.0f%% of white", 100 * ERROR_RANGE), GREY);
}

static void draw_mask(sl_pool *pool, panel p, const sl_acquisition *a) {
    static const char *const NOUNS[] = {[SL_MRI] = "lines", [SL_CT] = "angles", [SL_ROWS] = "rows"};
    const sl_protocol *protocol = &a->protocol;
    const bool *pattern = a->scanner->pattern, given = protocol->policy == SL_POLICY_FILE;
    const int first = protocol->rounds || given ? protocol->prefix : protocol->acs;
    sl_canvas_fill(p.canvas, p.top, p.left, p.height * p.zoom, p.width * p.zoom, BLACK);
    for (int y = 0; pattern && y < p.height; y++)
        for (int x = 0; x < p.width; x++)
            if (pattern[(size_t)(y * a->problem.image.height / p.height) * protocol->candidates +
                        x * protocol->candidates / p.width])
                sl_canvas_fill(p.canvas, p.top + y * p.zoom, p.left + x * p.zoom, p.zoom, p.zoom,
                               WHITE);
    for (int i = 0; !pattern && i < a->lines.count; i++)
        draw_line(p, protocol, a->lines.order[i], i < first ? WHITE : ORANGE);
    title(p, pattern ? "mask"
                     : sl_format(pool, "mask: %d of %d %s", a->lines.count, protocol->candidates,
                                 NOUNS[protocol->operator_kind]));
    if (given)
        return;
    caption(p, 0, sl_format(pool, "%d taken first", first), WHITE);
    caption(p, 1,
            sl_format(pool, "%d added by %s", a->lines.count - first,
                      sl_choice_name(pool, SL_POLICY_NAMES, protocol->policy)),
            ORANGE);
}

static void draw_grey(panel p, const char *name, const float *values, const float range[2],
                      const char *first, const char *second) {
    title(p, name);
    draw_image(p, values, range[0], range[1], grey);
    caption(p, 0, first, GREY);
    caption(p, 1, second, GREY);
}

static void draw_heat(sl_pool *pool, panel p, const char *name, const float *values,
                      const float range[2]) {
    title(p, name);
    draw_image(p, values, 0, ERROR_RANGE * (range[1] - range[0]), heat);
    colour_bar(pool, p);
}

sl_status sl_run_figure(sl_pool *pool, const sl_scan *scan, const sl_acquisition *a,
                        const sl_estimate *e, const float *reference, sl_metrics metrics,
                        sl_bytes *png) {
    SL_SCOPED_POOL(work, pool->error);
    const int height = e->shape.height, width = e->shape.width, count = 3;
    const int zoom = SL_MIN((LEAST_PANEL + width - 1) / width, SL_MAX(1, 4 * LEAST_PANEL / height));
    const int pitch = SL_MAX(width * zoom, LEAST_PANEL) + MARGIN, top = MARGIN + SL_TEXT_HEIGHT;
    const int storey = top + height * zoom + MARGIN + 2 * SL_TEXT_HEIGHT;
    const size_t pixels = (size_t)height * width;
    const sl_canvas canvas = new_canvas(&work, 2 * storey, MARGIN + count * pitch);
    float *values = SL_NEW(&work, float, pixels);
    SL_TRY(pool->error->status);
    memcpy(values, reference ? reference : e->image, sizeof *values * pixels);
    const double bright = sl_quantile(values, pixels, 0.995);
    const float range[] = {fminf(values[0], 0), (float)fmax(bright, 0.1 * values[pixels - 1])};

    panel p = {canvas, top, MARGIN, height, width, zoom};
    draw_grey(p, reference ? "reference" : "zero filling", reference ? reference : e->plain, range,
              scan->is_kspace ? "measured k-space" : "simulated measurements",
              sl_format(&work, "%d x %d", height, width));
    p.left += pitch;
    draw_mask(&work, p, a);
    p.left += pitch;
    draw_grey(
        p, "reconstruction", e->image, range,
        reference ? sl_format(&work, "psnr %.1f, head %.1f db", metrics.psnr, metrics.psnr_head)
                  : "",
        reference ? sl_format(&work, "ssim %.3f, nrmse %.3f", metrics.ssim, metrics.nrmse) : "");
    p = (panel){canvas, storey + top, MARGIN, height, width, zoom};
    for (size_t i = 0; reference && i < pixels; i++)
        values[i] = fabsf(e->image[i] - reference[i]);
    if (reference)
        draw_heat(&work, p, "error", values, range);
    else
        draw_grey(p, "determined by the data", e->determined, range, "", "");
    p.left += pitch;
    for (size_t i = 0; i < pixels; i++)
        values[i] = fabsf(e->filled[i]);
    draw_heat(&work, p, "filled in by the prior", values, range);
    p.left += pitch;
    if (e->interval)
        draw_heat(&work, p,
                  sl_interval_is_calibrated(a, e->fit)
                      ? scan->is_kspace ? "80-90% interval, half" : "90% interval, half-width"
                      : "interval, not calibrated",
                  e->interval, range);
    else if (e->spread_from)
        draw_heat(&work, p, sl_format(&work, "spread of %s", e->spread_from), e->spread, range);
    else
        title(p, "no spread from 1 sample");
    return sl_png_encode(pool, &canvas.pixels->red, canvas.height, canvas.width, png);
}

sl_status sl_samples_figure(sl_pool *pool, const float *samples, sl_shape shape, sl_bytes *png) {
    SL_SCOPED_POOL(work, pool->error);
    const int tiles = SL_MIN(shape.batch, MOST_TILES), across = SL_MIN(tiles, TILES_ACROSS);
    const int zoom = (LEAST_TILE - 1) / SL_MAX(shape.height, shape.width) + 1;
    const int down = shape.height * zoom + MARGIN, right = shape.width * zoom + MARGIN;
    const int top = MARGIN + SL_TEXT_HEIGHT;
    const size_t pixels = sl_pixels(shape);
    const sl_canvas canvas = new_canvas(&work, top + (tiles + across - 1) / across * down,
                                        MARGIN + SL_MAX(across * right, LEAST_PANEL));
    float *values = SL_NEW(&work, float, tiles *pixels);
    SL_TRY(pool->error->status);
    for (size_t i = 0; i < tiles * pixels; i++) {
        const float *x = samples + i * shape.channels;
        for (int c = 0; c < shape.channels; c++)
            values[i] += (x[c] + 1) / (float)(2 * shape.channels); /* from [-1, 1] */
        if (shape.channels == 2)
            values[i] = hypotf(x[0], x[1]);
    }
    const double white = shape.channels == 2 ? sl_peak(values, tiles * pixels) : 1;
    sl_canvas_text(canvas, MARGIN, MARGIN, "drawn from the prior", WHITE);
    for (int i = 0; i < tiles; i++)
        draw_image((panel){canvas, top + i / across * down, MARGIN + i % across * right,
                           shape.height, shape.width, zoom},
                   values + i * pixels, 0, white, grey);
    return sl_png_encode(pool, &canvas.pixels->red, canvas.height, canvas.width, png);
}
