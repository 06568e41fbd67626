#include "modality/mri/flaws.h"

#include "core/portable.h"
#include "core/statistics.h"
#include "design/masks.h"
#include "protocol/tuning.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 8, REACH = 8 }; /* along a side; and the samples on each side of a spike */

typedef struct {
    sl_pool *pool;
    const sl_monitor *monitor;
    sl_coils kspace;
    const double *energy; /* by sample */
    int height, width;
    double total;
} survey;

static double at(const survey *s, int y, int x) {
    return y >= 0 && y < s->height && x >= 0 && x < s->width ? s->energy[(size_t)y * s->width + x]
                                                             : 0;
}

static survey survey_of(sl_pool *pool, const sl_monitor *monitor, sl_coils kspace) {
    survey s = {pool,          monitor,     kspace, sl_sample_energies(pool, kspace),
                kspace.height, kspace.width};
    for (size_t i = 0; s.energy && i < sl_coil_size(kspace); i++)
        s.total += s.energy[i];
    return s;
}

/* The object's own peak is broad, and the streaks from its edges run on across the lines. */
static bool is_spike(const survey *s, int y, int x) {
    const double limit = at(s, y, x) / SL_TUNED.spike_ratio;
    int quiet = 0, acquired = 0;
    if (at(s, y, x) <= SL_TUNED.least_spike_share * s->total)
        return false;
    for (int row = y - REACH; row <= y + REACH; row++) {
        acquired += at(s, row, x) > 0;
        quiet += at(s, row, x) > 0 && at(s, row, x) < limit;
    }
    for (int step = -1; step <= 1; step += 2) {
        int beside = x + step;
        while (abs(beside - x) < REACH && at(s, y, beside) == 0)
            beside += step;
        if (at(s, y, beside) > limit)
            return false;
    }
    return 2 * quiet > acquired && (abs(y - s->height / 2) > 1 || abs(x - s->width / 2) > 1);
}

static bool has_spikes(const survey *s) {
    int count = 0, row = 0, line = 0;
    for (int y = 0; y < s->height; y++) {
        for (int x = 0; x < s->width; x++) {
            if (at(s, y, x) < fmax(at(s, y - 1, x), at(s, y + 1, x)) || !is_spike(s, y, x))
                continue;
            if (count++ == 0 || at(s, y, x) > at(s, row, line)) {
                row = y;
                line = x;
            }
        }
    }
    if (count)
        sl_warn(s->monitor,
                "k-space has a spike in line %d, at readout sample %d of %d%s: expect stripes",
                line, row, s->height,
                count > 1 ? sl_format(s->pool, ", and %d more", count - 1) : "");
    return count > 0;
}

/* The mean energy of a sample in the dimmest and the brightest block that has any. */
static void block_range(const survey *s, double *least, double *most) {
    double sums[BLOCKS * BLOCKS] = {0}, counts[BLOCKS * BLOCKS] = {0};
    for (int y = 0; y < s->height; y++) {
        for (int x = 0; x < s->width; x++) {
            const int block = y * BLOCKS / s->height * BLOCKS + x * BLOCKS / s->width;
            sums[block] += at(s, y, x);
            counts[block] += at(s, y, x) > 0;
        }
    }
    double chance = 0;
    *least = INFINITY;
    *most = 0;
    for (int b = 0; b < BLOCKS * BLOCKS; b++) {
        if (counts[b] == 0)
            continue;
        chance = 1 + SL_TUNED.noise_deviations / sqrt(counts[b]);
        *least = fmin(*least, sums[b] / counts[b] * chance);
        *most = fmax(*most, sums[b] / counts[b] / chance);
    }
}

/* Centred k-space has its energy in the middle, once the noise is taken off. An image, or k-space
 * with its centre in the corners, would otherwise be reconstructed into nonsense without a word. */
static bool is_not_kspace(const survey *s) {
    double floor = 0, most = 0, middle = 0, total = 0;
    block_range(s, &floor, &most);
    if (most <= floor) {
        sl_warn(s->monitor, "the slice holds only noise: k-space is no brighter in the middle");
        return true;
    }
    for (int y = 0; y < s->height; y++) {
        for (int x = 0; x < s->width; x++) {
            const double energy = at(s, y, x) > 0 ? at(s, y, x) - floor : 0;
            total += energy;
            if (8 * abs(y - s->height / 2) <= s->height && 8 * abs(x - s->width / 2) <= s->width)
                middle += energy;
        }
    }
    if (total <= 0 || middle >= SL_TUNED.least_central_energy * total)
        return false;
    sl_warn(s->monitor,
            "only %.0f%% of the energy is near the middle, so this may not be centred k-space; "
            "for an image, give --kind image",
            100 * fmax(middle, 0) / total);
    return true;
}

typedef struct {
    int down, across;
} shift;

/* Zero along an axis where the peak is near enough to the centre. */
static shift peak_shift(const survey *s) {
    size_t peak = 0;
    for (size_t i = 0; i < sl_coil_size(s->kspace); i++)
        peak = s->energy[i] > s->energy[peak] ? i : peak;
    const shift found = {(int)(peak / s->width) - s->height / 2,
                         (int)(peak % s->width) - s->width / 2};
    int gap = 0; /* between the centre and the nearest line that was acquired on that side */
    while (gap < abs(found.across) &&
           at(s, found.down + s->height / 2, s->width / 2 + (found.across < 0 ? -gap : gap)) == 0)
        gap++;
    const bool hidden = gap == abs(found.across) && gap <= REACH;
    return (shift){abs(found.down) > SL_TUNED.most_readout_shift ? found.down : 0,
                   abs(found.across) > SL_TUNED.most_line_shift && !hidden ? found.across : 0};
}

int sl_peak_shift(sl_error *error, sl_coils kspace) {
    SL_SCOPED_POOL(pool, error);
    const survey s = survey_of(&pool, NULL, kspace);
    return s.energy ? peak_shift(&s).across : 0;
}

static bool is_off_centre(const survey *s) {
    const shift off = peak_shift(s);
    if (off.down || off.across)
        sl_warn(s->monitor,
                "the peak of k-space is off centre, by %d lines and %d readout samples: shift it "
                "to line %d and sample %d",
                off.across, off.down, s->width / 2, s->height / 2);
    return off.down || off.across;
}

/* The squared image [height, width] of the whole lines around the centre, under a Hann window, and
 * their count. NULL if they are too few, or on failure. */
static float *central_image(const survey *s, int *count) {
    SL_SCOPED_POOL(scratch, s->pool->error);
    int first = 0, end = 0;
    for (*count = 0; *count < s->width; ++*count) {
        const int x = sl_central_newest(s->width, *count + 1);
        int y = s->height / 2;
        while (y >= 0 && at(s, y, x) > 0)
            y--;
        first = *count ? first : y;
        for (end = s->height / 2; at(s, end, x) > 0;)
            end++;
        if (y != first || 2 * (end - first) < s->height)
            break;
    }
    const sl_coils k = sl_coils_only_centre(&scratch, s->kspace, s->height, *count);
    if (!k.values || *count < SL_TUNED.acs_ample)
        return NULL;
    for (int x = 0; x < s->width; x++) {
        const int offset = x - s->width / 2;
        const float window = (float)pow(cos(SL_PI * offset / (*count + 1)), 2);
        for (size_t i = x; i < k.coils * sl_coil_size(k); i += s->width)
            k.values[i] *= window;
    }
    float *image = sl_root_sum_of_squares(s->pool, k);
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
static bool has_ghosts(const survey *s) {
    const size_t pixels = sl_coil_size(s->kspace);
    int lines = 0;
    const float *image = central_image(s, &lines);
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
    const size_t count =
        beside_object(s, work, image, pow(SL_TUNED.ghost_object_level, 2) * bright + 2 * air,
                      2 * s->width / lines + s->width / SL_TUNED.ghost_margin_divisor);
    if ((double)count < SL_TUNED.least_air_share * (double)pixels)
        return false;
    const double ghost = sl_quantile(work, count, 0.5) - air;
    if (getenv("DBG"))
        fprintf(stderr, "ghost %.4f air %.4f share %.2f lines %d\n", sqrt(fmax(ghost, 0) / bright),
                sqrt(air / bright), (double)count / pixels, lines);
    if (ghost < fmax(pow(SL_TUNED.most_ghost, 2) * bright, air / 2))
        return false;
    sl_warn(
        s->monitor,
        "the scan has ghosts of %.0f%% along the phase axis: its lines disagree, from motion or "
        "from shots that differ in phase",
        100 * sqrt(ghost / bright));
    return true;
}

sl_status sl_find_flaws(sl_error *error, const sl_monitor *monitor, sl_coils kspace, bool *found) {
    SL_SCOPED_POOL(pool, error);
    const survey s = survey_of(&pool, monitor, kspace);
    SL_TRY(error->status);
    *found = has_spikes(&s) || is_not_kspace(&s) || is_off_centre(&s) || has_ghosts(&s);
    return error->status;
}
