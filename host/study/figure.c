#include "study/figure.h"

#include "core/choice.h"
#include "core/statistics.h"
#include "io/picture.h"
#include "study/canvas.h"

#include <string.h>

enum { MARGIN = 12, LEAST_PANEL = 300, LEAST_TILE = 128, MOST_TILES = 16, TILES_ACROSS = 4 };
enum { REFERENCE, MASK, RECONSTRUCTION, ERROR, SPREAD, PANELS };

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

static void draw_image(panel p, const float *values, double white, sl_colour (*paint)(double)) {
    for (int y = 0; y < p.height; y++)
        for (int x = 0; x < p.width; x++)
            sl_canvas_fill(p.canvas, p.top + y * p.zoom, p.left + x * p.zoom, p.zoom, p.zoom,
                           paint(values[(size_t)y * p.width + x] / white));
}

static void draw_mask(panel p, const sl_lines *lines, int prefix) {
    sl_canvas_fill(p.canvas, p.top, p.left, p.height * p.zoom, p.width * p.zoom, BLACK);
    for (int i = 0; i < lines->count; i++)
        sl_canvas_fill(p.canvas, p.top, p.left + lines->order[i] * p.zoom, p.height * p.zoom,
                       p.zoom, i < prefix ? WHITE : ORANGE);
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

sl_status sl_run_figure(sl_pool *pool, const sl_scan *scan, const sl_protocol *protocol,
                        const sl_acquisition *a, const float *reference, sl_metrics metrics,
                        sl_bytes *png) {
    SL_SCOPED_POOL(work, pool->error);
    const int height = scan->data.height, width = scan->data.width;
    const int zoom = SL_MIN((LEAST_PANEL + width - 1) / width, SL_MAX(1, 4 * LEAST_PANEL / height));
    const int pitch = SL_MAX(width * zoom, LEAST_PANEL) + MARGIN, top = MARGIN + SL_TEXT_HEIGHT;
    const size_t pixels = sl_coil_size(scan->data);
    const sl_canvas canvas = new_canvas(&work, top + height * zoom + MARGIN + 2 * SL_TEXT_HEIGHT,
                                        MARGIN + PANELS * pitch);
    float *values = SL_NEW(&work, float, pixels);
    SL_TRY(pool->error->status);
    panel p[PANELS];
    for (int i = 0; i < PANELS; i++)
        p[i] = (panel){canvas, top, MARGIN + i * pitch, height, width, zoom};
    memcpy(values, reference, sizeof *values * pixels);
    const double white = fmax(sl_quantile(values, pixels, 0.995), 0.1 * sl_peak(reference, pixels));

    title(p[REFERENCE], "reference");
    draw_image(p[REFERENCE], reference, white, grey);
    caption(p[REFERENCE], 0, scan->is_kspace ? "measured k-space" : "simulated k-space", GREY);
    caption(p[REFERENCE], 1, sl_format(&work, "%d x %d", height, width), GREY);

    const int first = protocol->rounds ? protocol->prefix : protocol->acs;
    title(p[MASK], sl_format(&work, "mask: %d of %d lines", a->lines.count, width));
    draw_mask(p[MASK], &a->lines, first);
    caption(p[MASK], 0, sl_format(&work, "%d taken first", first), WHITE);
    caption(p[MASK], 1,
            sl_format(&work, "%d added by %s", a->lines.count - first,
                      sl_choice_name(&work, SL_POLICIES, protocol->policy)),
            ORANGE);

    title(p[RECONSTRUCTION], "reconstruction");
    draw_image(p[RECONSTRUCTION], a->image, white, grey);
    caption(p[RECONSTRUCTION], 0,
            sl_format(&work, "psnr %.1f, head %.1f db", metrics.psnr, metrics.psnr_head), GREY);
    caption(p[RECONSTRUCTION], 1,
            sl_format(&work, "ssim %.3f, nrmse %.3f", metrics.ssim, metrics.nrmse), GREY);

    for (size_t i = 0; i < pixels; i++)
        values[i] = fabsf(a->image[i] - reference[i]);
    title(p[ERROR], "error");
    draw_image(p[ERROR], values, ERROR_RANGE * white, heat);
    colour_bar(&work, p[ERROR]);

    if (a->has_spread) {
        title(p[SPREAD], protocol->samples > 1
                             ? sl_format(&work, "spread of %d samples", protocol->samples)
                             : "spread of the last cloud");
        draw_image(p[SPREAD], a->spread, ERROR_RANGE * white, heat);
        colour_bar(&work, p[SPREAD]);
    } else {
        title(p[SPREAD], "no spread from 1 sample");
    }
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
                   values + i * pixels, white, grey);
    return sl_png_encode(pool, &canvas.pixels->red, canvas.height, canvas.width, png);
}
