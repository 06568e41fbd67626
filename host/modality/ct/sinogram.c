/* A measured sinogram [bins, angles]: its scale and noise, and the signs that it is something else.
 */
#include "core/statistics.h"
#include "modality/ct/ct.h"

enum { LEVEL_VIEWS = 32, LEAST_AXIS_VIEWS = 8 };

/* Its columns that are not empty. */
typedef struct {
    double *values, *degrees, *totals; /* [count, bins], and [count] */
    int count, bins;
} views;

static views views_of(sl_pool *pool, const sl_scan *scan, const double *degrees) {
    const sl_coils x = scan->data;
    views v = {SL_NEW(pool, double, sl_coil_size(x)), SL_NEW(pool, double, x.width),
               SL_NEW(pool, double, x.width), 0, x.height};
    for (int j = 0; v.totals && j < x.width; j++) {
        for (size_t b = 0; scan->filled[j] && b < (size_t)v.bins; b++)
            v.totals[v.count] += v.values[(size_t)v.count * v.bins + b] =
                crealf(x.values[b * x.width + j]);
        if (scan->filled[j])
            v.degrees[v.count++] = degrees[j];
    }
    return v;
}

static double mean_of(const double *values, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum / count;
}

/* The image's sum of squares over its sum. By Parseval's theorem, the first is pi times a view's
 * mean product with itself under the ramp. This ramp ends at 1/4 cycle per bin, short of most
 * noise. */
static double bulk_level(sl_pool *pool, views v) {
    const int step = (v.count + LEVEL_VIEWS - 1) / LEVEL_VIEWS;
    double *taps = SL_NEW(pool, double, v.bins), squares = 0, sum = 0;
    for (int n = 0; taps && n < v.bins; n++)
        taps[n] = n ? sl_ramp_tap(n, 0.25) + sin(SL_PI * n / 2) / (4 * SL_PI * n) : 1.0 / 16;
    for (int j = 0; taps && j < v.count; j += step) {
        const double *y = v.values + (size_t)j * v.bins;
        for (int a = 0; a < v.bins; a++)
            for (int b = 0; b <= a; b++)
                squares += (a == b ? 1 : 2) * SL_PI * y[a] * y[b] * taps[a - b];
        sum += v.totals[j];
    }
    return squares / sum;
}

/* From sixth differences along the detector, which pass little but the highest frequencies. Sharp
 * edges give a few large ones, so each stretch of a view counts by its median. */
static double noise_of(views v) {
    enum { STRETCH = 25 };
    static const double TAPS[] = {1, -6, 15, -20, 15, -6, 1}, GAIN = 30.4, MEDIAN = 0.695;
    double variance = 0, count = 0;
    for (size_t j = 0; j < (size_t)v.count; j++) {
        for (int first = 0; first + STRETCH + SL_COUNT(TAPS) - 1 <= v.bins; first += STRETCH) {
            float sizes[STRETCH];
            for (int i = 0; i < STRETCH; i++) {
                double sum = 0;
                for (int t = 0; t < SL_COUNT(TAPS); t++)
                    sum += TAPS[t] * v.values[j * v.bins + first + i + t];
                sizes[i] = (float)(fabs(sum) / GAIN);
            }
            variance += pow(sl_quantile(sizes, STRETCH, 0.5) / MEDIAN, 2);
            count++;
        }
    }
    return count > 0 ? sqrt(variance / count) : 0;
}

static double dot(const double *a, const double *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void remove_part(double *from, const double *along, int count) {
    const double share = dot(from, along, count) / fmax(dot(along, along, count), 1e-12);
    for (int i = 0; i < count; i++)
        from[i] -= share * along[i];
}

/* A view's centre of mass is the axis plus a sinusoid of the angle. */
static void check_axis(sl_pool *pool, const sl_monitor *monitor, views v, sl_beam beam) {
    const int n = v.count;
    double *cosines = SL_NEW(pool, double, n), *sines = SL_NEW(pool, double, n),
           *ones = SL_NEW(pool, double, n), *centres = SL_NEW(pool, double, n);
    if (!centres || n < LEAST_AXIS_VIEWS)
        return;
    for (int j = 0; j < n; j++) {
        cosines[j] = cos(v.degrees[j] * SL_PI / 180);
        sines[j] = sin(v.degrees[j] * SL_PI / 180);
        ones[j] = 1;
        for (int b = 0; b < v.bins; b++)
            centres[j] +=
                (b - sl_ct_centre(beam, v.bins)) * v.values[(size_t)j * v.bins + b] / v.totals[j];
    }
    remove_part(sines, cosines, n);
    for (int i = 0; i < 4; i++)
        remove_part(i < 2 ? ones : centres, i % 2 ? sines : cosines, n);
    const double weight = dot(ones, ones, n), offset = dot(centres, ones, n) / weight;
    remove_part(centres, ones, n);
    const double doubt = sqrt(dot(centres, centres, n) / (n - 3) / weight);
    if (weight > 1e-3 && fabs(offset - beam.offset) > SL_TUNED.most_axis_error + 4 * doubt)
        sl_warn(monitor, "the views seem to turn about another axis: try --center-offset %.1f",
                offset);
}

static void check_views(sl_pool *pool, const sl_monitor *monitor, views v, sl_beam beam,
                        double noise) {
    const double total = mean_of(v.totals, v.count);
    double ends = 0, variance = -v.bins * noise * noise;
    for (size_t j = 0; j < (size_t)v.count; j++) {
        ends += (v.values[j * v.bins] + v.values[(j + 1) * v.bins - 1]) / (2 * v.count);
        variance += pow(v.totals[j] - total, 2) / v.count;
    }
    if (ends > SL_TUNED.most_edge_share * total / v.bins)
        sl_warn(monitor,
                "the sinogram does not fall to zero at the ends of its detector: an object wider "
                "than that is out of scope, and intensities need -log(I / I0) first");
    else if (variance > pow(SL_TUNED.most_total_spread * total, 2))
        sl_warn(
            monitor,
            "the views' totals vary by %.0f%%, but parallel views of one object have one total: "
            "suspect a fan or cone beam, which is out of scope, or the order of the axes",
            100 * sqrt(variance) / total);
    else
        check_axis(pool, monitor, v, beam);
}

/* Where water is not given, a prior of attenuation takes the bulk of the object for it. To another,
 * the image is in [0, 1] or bytes. */
static double white_of(sl_pool *pool, const sl_setup *setup, views v) {
    const double water = sl_ct_settings_of(setup->protocol)->water, level = bulk_level(pool, v);
    if (water > 0 &&
        fabs(log(level / SL_TUNED.body_level / water)) > log(SL_TUNED.most_scale_ratio))
        sl_warn(setup->monitor, "--water is %g, but the bulk of the object has %.3g in a pixel",
                water, level);
    if (water > 0 || sl_knows_attenuation(setup->prior))
        return 2 * (water > 0 ? water : level / SL_TUNED.body_level);
    return level > 1 ? 255 : 1;
}

sl_status sl_ct_sinogram_scanner(const sl_setup *setup, const sl_scan *scan, sl_scanner **scanner) {
    SL_SCOPED_POOL(scratch, setup->pool->error);
    const sl_geometry *g = &setup->protocol->geometry;
    const sl_ct_settings *own = sl_ct_settings_of(setup->protocol);
    const views v = views_of(&scratch, scan, g->degrees);
    float *lines = SL_NEW(setup->pool, float, g->candidates * g->line_size);
    SL_TRY(scratch.error->status);
    if (mean_of(v.totals, v.count) <= 0)
        SL_REFUSE(scratch.error, SL_BAD_INPUT,
                  "the line integrals in %s are mostly negative, but air must be 0: add 1000 to "
                  "Hounsfield units before projecting them",
                  scan->path);
    const double noise = own->estimates_noise ? noise_of(v) : own->base.noise;
    check_views(&scratch, setup->monitor, v, own->beam, noise);
    const sl_greys greys = {0, white_of(&scratch, setup, v)};
    const double unit = sl_image_units(greys, setup->prior).scale * sqrt(g->image.width);
    sl_prescan prescan = {
        scan->path,
        sl_image_units(own->water > 0 ? (sl_greys){SL_AIR_HU, -SL_AIR_HU} : greys, setup->prior),
        noise / unit};
    SL_TRY(sl_ct_window(setup, scan->path, own->water > 0, &prescan.window));
    for (size_t i = 0; i < sl_coil_size(scan->data); i++)
        lines[i % scan->data.width * g->line_size + i / scan->data.width * g->image.channels] =
            (float)(crealf(scan->data.values[i]) / unit);
    SL_TRY(sl_ct_add_black(setup, lines, 1));
    return sl_scanner_of_lines(setup, prescan, lines, NULL, scanner);
}
