#include "modality/mri/ghosts.h"

#include "core/portable.h"
#include "core/statistics.h"
#include "design/masks.h"
#include "protocol/tuning.h"

#include <math.h>
#include <stdlib.h>

typedef sl_survey survey;

/* How many lines around the centre have the same long run of samples. */
static int whole_central_lines(const survey *s) {
    int first = 0;
    for (int count = 0; count < s->width; count++) {
        const int x = sl_central_newest(s->width, count + 1);
        int y = s->height / 2, end = y;
        while (sl_energy_at(s, y, x) > 0)
            y--;
        while (sl_energy_at(s, end, x) > 0)
            end++;
        first = count ? first : y;
        if (y != first || 2 * (end - first) < s->height)
            return count;
    }
    return s->width;
}

static float hann(int offset, int count) {
    return 2 * abs(offset) > count ? 0 : (float)pow(cos(SL_PI * offset / (count + 1)), 2);
}

/* The central lines under a Hann window. The values are NULL on failure. */
static sl_coils windowed_centre(sl_pool *pool, const survey *s, int lines) {
    const sl_coils k = sl_coils_only_centre(pool, s->kspace, s->height, lines);
    for (int x = 0; k.values && x < s->width; x++) {
        const float window = hann(x - s->width / 2, lines);
        for (size_t i = x; i < k.coils * sl_coil_size(k); i += s->width)
            k.values[i] *= window;
    }
    return k;
}

/* Their squared image [height, width]. NULL on failure. */
static float *central_image(const survey *s, int lines) {
    SL_SCOPED_POOL(scratch, s->pool->error);
    const sl_coils k = windowed_centre(&scratch, s, lines);
    float *image = k.values ? sl_root_sum_of_squares(s->pool, k) : NULL;
    for (size_t i = 0; image && i < sl_coil_size(k); i++)
        image[i] *= image[i];
    return image;
}

/* Copies the pixels that lie beside the object, in rows that cross it, and counts them. */
static size_t beside_object(const survey *s, float *to, const float *image, double level,
                            int margin) {
    size_t count = 0;
    for (const float *row = image; row < image + sl_coil_size(s->kspace); row += s->width) {
        int first = 0, last = s->width - 1;
        while (first <= last && row[first] <= level)
            first++;
        while (last >= first && row[last] <= level)
            last--;
        for (int x = 0; 4 * (last - first) > s->width && x < s->width; x++)
            if (x < first - margin || x > last + margin)
                to[count++] = row[x];
    }
    return count;
}

/* Lines that disagree smear the object along the phase axis alone, so the air beside it is brighter
 * than the air above and below it. */
static bool has_bright_air(const survey *s, int lines) {
    const size_t pixels = sl_coil_size(s->kspace);
    const float *image = central_image(s, lines);
    float *work = SL_NEW(s->pool, float, pixels), *rows = SL_NEW(s->pool, float, s->height);
    if (!image || !rows)
        return false;
    for (size_t i = 0; i < pixels; i++) {
        work[i] = image[i];
        rows[i / s->width] += image[i] / (float)s->width;
    }
    const double bright = sl_quantile(work, pixels, SL_TUNED.signal_quantile);
    const double air =
        fmin(sl_quantile(rows, s->height, SL_TUNED.dark_quantile),
             SL_TUNED.air_over_darkest * sl_quantile(work, pixels, SL_TUNED.dark_quantile));
    const double level = pow(SL_TUNED.ghost_object_level, 2) * bright + 2 * air;
    bool spans = false;
    for (size_t i = 0; i < pixels; i += s->width)
        spans |= fminf(image[i], image[i + s->width - 1]) > level;
    const size_t count = beside_object(
        s, work, image, level, 2 * s->width / lines + s->width / SL_TUNED.ghost_margin_divisor);
    if ((double)count < SL_TUNED.least_air_share * (double)pixels)
        return false;
    const double ghost = sl_quantile(work, count, 0.5) - air;
    if (ghost < fmax(pow(SL_TUNED.most_ghost, 2) * bright,
                     air * (spans ? SL_TUNED.folded_air_excess : SL_TUNED.air_excess)))
        return false;
    sl_warn(
        s->monitor,
        "the scan has ghosts of %.0f%% along the phase axis: its lines disagree, from motion or "
        "from shots that differ in phase",
        100 * sqrt(ghost / bright));
    return true;
}

/* An image's detail has the phase of its smooth part, or the opposite. So the square of their
 * product sums to a positive number, unless the outer lines have a phase of their own. This needs
 * no air, and no more than a few outer lines. */
static bool has_phase_step(const survey *s, int lines) {
    SL_SCOPED_POOL(pool, s->pool->error);
    const size_t pixels = sl_coil_size(s->kspace);
    const sl_coils smooth = windowed_centre(&pool, s, lines),
                   detail = sl_coils_centre(&pool, s->kspace, s->height, s->width);
    for (size_t row = 0; detail.values && row < (size_t)detail.coils * s->height; row++) {
        const float window = hann((int)(row % s->height) - s->height / 2, SL_TUNED.espirit_region);
        for (int x = 0; x < s->width; x++) {
            smooth.values[row * s->width + x] *= window;
            if (2 * abs(x - s->width / 2) <= lines)
                detail.values[row * s->width + x] = 0;
        }
    }
    if (!detail.values || sl_fourier(pool.error, smooth, true) != SL_OK ||
        sl_fourier(pool.error, detail, true) != SL_OK)
        return false;
    double complex squares = 0;
    double energy = 0;
    for (size_t p = 0; p < pixels; p++) {
        double complex product = 0;
        for (size_t i = p; i < detail.coils * pixels; i += pixels)
            product += conj((double complex)smooth.values[i]) * detail.values[i];
        squares += product * product;
        energy += creal(product * conj(product));
    }
    const double step = fabs(carg(squares)) / 2;
    if (cabs(squares) <= SL_TUNED.least_phase_coherence * energy || step < SL_TUNED.most_phase_step)
        return false;
    sl_warn(s->monitor,
            "the central lines differ in phase from the outer ones, by about %.0f degrees: expect "
            "ghosts and ringing, as from motion or another shot",
            step * 180 / SL_PI);
    return true;
}

bool sl_has_ghosts(const survey *s) {
    const int lines = whole_central_lines(s);
    return lines >= SL_TUNED.acs_ample &&
           (has_bright_air(s, lines) ||
            has_phase_step(s, SL_MIN(lines, SL_TUNED.phase_step_lines)));
}
