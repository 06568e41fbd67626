#include "report/charts.h"

#include "core/portable.h"
#include "io/quote.h"

#include <math.h>
#include <stdlib.h>

enum {
    WIDTH = 460,
    HEIGHT = 280,
    LEFT = 56,
    RIGHT = 16,
    TOP = 28,
    BOTTOM = 40,
    ROW = 22,
    STRIP = 768
};

/* Okabe and Ito's, which most colour-blind readers can tell apart. */
static const char *const COLOURS[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#000000"};

typedef struct {
    double low, high, step, from, to; /* values, and the coordinates of their ends */
} axis;

static axis round_axis(axis a) {
    const double span = a.high > a.low ? a.high - a.low : fmax(fabs(a.low) / 5, 1e-3);
    const double power = pow(10, floor(log10(span / 4))), fraction = span / 4 / power;
    a.step = power * (fraction > 5 ? 10 : fraction > 2 ? 5 : fraction > 1 ? 2 : 1);
    a.low = a.step * floor(a.low / a.step);
    a.high = fmax(a.step * ceil(a.high / a.step), a.low + a.step);
    return a;
}

static double place(axis a, double value) {
    return a.from + (a.to - a.from) * (value - a.low) / (a.high - a.low);
}

static void open_chart(FILE *out, int width, int height) {
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='13'>"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            width, width, height);
}

static void label(FILE *out, double x, double y, const char *anchor, const char *html) {
    fprintf(out, "<text x='%.0f' y='%.0f' text-anchor='%s'>%s</text>\n", x, y, anchor, html);
}

static void draw_grid(sl_pool *pool, FILE *out, axis x, axis y) {
    for (long i = 0; i <= lround((y.high - y.low) / y.step); i++) {
        const double value = y.low + (double)i * y.step;
        fprintf(out, "<path d='M%d %.0fH%d' stroke='#ddd'/>", LEFT, place(y, value), WIDTH - RIGHT);
        label(out, LEFT - 8, place(y, value) + 4, "end", sl_format(pool, "%g", value));
    }
    for (long i = 0; i <= lround((x.high - x.low) / x.step); i++)
        label(out, place(x, x.low + (double)i * x.step), y.from + 18, "middle",
              sl_format(pool, "%g", x.low + (double)i * x.step));
    label(out, (x.from + x.to) / 2, y.from + 36, "middle", "Acceleration R");
}

typedef struct {
    double x, y;
} point;

static int by_x(const void *a, const void *b) {
    return (((const point *)a)->x > ((const point *)b)->x) -
           (((const point *)a)->x < ((const point *)b)->x);
}

static void draw_series(sl_pool *pool, FILE *out, const json_t *pairs, axis x, axis y, int index,
                        const char *name) {
    const size_t count = json_array_size(pairs);
    point *points = SL_NEW(pool, point, count);
    if (!points)
        return;
    for (size_t i = 0; i < count; i++)
        points[i] = (point){place(x, sl_json_number_at(json_array_get(pairs, i), "0")),
                            place(y, sl_json_number_at(json_array_get(pairs, i), "1"))};
    qsort(points, count, sizeof *points, by_x);
    const char *colour = COLOURS[index % SL_COUNT(COLOURS)];
    fprintf(out,
            "<path fill='none' stroke-width='2' stroke='%s' stroke-dasharray='8 %d' d='M%d %dh28",
            colour, 4 * (index / SL_COUNT(COLOURS)), LEFT, HEIGHT + 12 + index * ROW);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%c%.1f %.1f", i ? 'L' : 'M', points[i].x, points[i].y);
    fputs("'/>", out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "<circle cx='%.1f' cy='%.1f' r='3.5' fill='%s'/>", points[i].x, points[i].y,
                colour);
    label(out, LEFT + 36, HEIGHT + 16 + index * ROW, "start", sl_quote_html(pool, name));
}

void sl_chart_quality(sl_pool *pool, FILE *out, const json_t *summary, const char *score,
                      const char *title) {
    axis x = {INFINITY, -INFINITY, 0, LEFT + 10, WIDTH - RIGHT - 10},
         y = {INFINITY, -INFINITY, 0, HEIGHT - BOTTOM, TOP};
    json_t *series = sl_json_own(pool, json_object()), *group = NULL, *arm = NULL, *pairs = NULL;
    size_t g = 0, a = 0;
    const char *name = NULL;
    json_array_foreach (json_object_get(summary, "groups"), g, group) {
        json_array_foreach (json_object_get(group, "arms"), a, arm) {
            const double r = sl_json_number_at(arm, "accel"),
                         value = sl_json_number_at(sl_json_at(arm, score), "mean");
            if (!json_object_get(series, name = sl_json_string_at(arm, "series")))
                json_object_set_new(series, name, json_array());
            if (isnan(r + value))
                continue;
            json_array_append_new(json_object_get(series, name), json_pack("[ff]", r, value));
            x = (axis){fmin(x.low, r), fmax(x.high, r), 0, x.from, x.to};
            y = (axis){fmin(y.low, value), fmax(y.high, value), 0, y.from, y.to};
        }
    }
    open_chart(out, WIDTH, HEIGHT + 6 + ROW * (int)json_object_size(series));
    label(out, LEFT, 16, "start", title);
    if (x.low <= x.high) {
        draw_grid(pool, out, x = round_axis(x), y = round_axis(y));
        int index = 0;
        json_object_foreach (series, name, pairs)
            draw_series(pool, out, pairs, x, y, index++, name);
    }
    fputs("</svg>\n", out);
}

void sl_chart_lines(sl_pool *pool, FILE *out, const json_t *group) {
    const json_t *arms = sl_json_at(group, "arms");
    open_chart(out, STRIP + 200, ROW * (1 + (int)json_array_size(arms)));
    label(out, 0, 15, "start", sl_quote_html(pool, sl_json_string_at(group, "name")));
    for (int a = 0; a < (int)json_array_size(arms); a++) {
        const json_t *arm = json_array_get(arms, a), *bins = sl_json_at(arm, "lines");
        const int top = ROW * (1 + a), count = (int)json_array_size(bins);
        fprintf(out, "<rect y='%d' width='%d' height='%d' fill='#f2f2f2'/>", top, STRIP, ROW - 4);
        for (int i = 0; i < count; i++)
            if (json_number_value(json_array_get(bins, i)) > 0)
                fprintf(out,
                        "<rect x='%d' y='%d' width='%d' height='%d' opacity='%.2f' "
                        "shape-rendering='crispEdges'/>",
                        i * STRIP / count, top, STRIP / count, ROW - 4,
                        json_number_value(json_array_get(bins, i)));
        label(out, STRIP + 8, top + 14, "start",
              sl_quote_html(pool, sl_json_string_at(arm, "rule")));
    }
    fputs("</svg>\n", out);
}
