/* Where two points of the object land on one pixel, ESPIRiT finds the plane of their maps, but not
 * which is which. Maps are smooth, so the inner point's is followed outwards from the middle of
 * each row, and the rest of the plane goes to the wing. */
#include "modality/mri/unfolding.h"

#include "protocol/settings.h"
#include "protocol/tuning.h"

#include <math.h>

/* The coils' values at one pixel. */
typedef struct {
    double complex at[SL_MAX_COILS];
} vector;

static vector read_pixel(sl_coils data, size_t pixel) {
    vector v = {0};
    for (int c = 0; c < data.coils; c++)
        v.at[c] = data.values[c * sl_coil_size(data) + pixel];
    return v;
}

static double complex product(const vector *a, const vector *b, int coils) {
    double complex sum = 0;
    for (int c = 0; c < coils; c++)
        sum += conj(a->at[c]) * b->at[c];
    return sum;
}

/* p a + q b */
static vector blend(double complex p, const vector *a, double complex q, const vector *b,
                    int coils) {
    vector v = {0};
    for (int c = 0; c < coils; c++)
        v.at[c] = p * a->at[c] + q * b->at[c];
    return v;
}

/* With that norm, and the phase that makes the image real. */
static void write_map(sl_coils maps, size_t pixel, const vector *direction, double norm,
                      const vector *image) {
    const double complex along = product(direction, image, maps.coils);
    const double complex factor = along != 0 ? norm * along / cabs(along) : norm;
    for (int c = 0; c < maps.coils; c++)
        maps.values[c * sl_coil_size(maps) + pixel] = (float complex)(factor * direction->at[c]);
}

static double energy_at(sl_coils data, size_t pixel) {
    double sum = 0;
    for (; pixel < data.coils * sl_coil_size(data); pixel += sl_coil_size(data))
        sum += sl_energy(data.values[pixel]);
    return sum;
}

/* From 0 where the second eigenvalue is low to 1 where it shows a fold. */
static double gate_at(const sl_eigenmaps *sets, size_t pixel) {
    const double low = SL_TUNED.wing_least_eigenvalue, high = SL_TUNED.wing_full_eigenvalue;
    return fmin(fmax((sqrt(energy_at(sets->second, pixel)) - low) / (high - low), 0), 1);
}

static double column_energy(const sl_eigenmaps *sets, int x, bool folded_only) {
    double sum = 0;
    for (size_t p = x; p < sl_coil_size(sets->first); p += sets->first.width)
        sum += !folded_only || gate_at(sets, p) >= 1 ? energy_at(sets->smooth, p) : 0;
    return sum;
}

static double mean_column_energy(const sl_eigenmaps *sets) {
    double sum = 0;
    for (int x = 0; x < sets->first.width; x++)
        sum += column_energy(sets, x, false);
    return sum / sets->first.width;
}

bool sl_touches_sides(const sl_eigenmaps *sets) {
    const size_t width = sets->first.width;
    double touching = 0, all = 0;
    for (size_t first = 0; first < sl_coil_size(sets->first); first += width) {
        double row = 0, folded = 0;
        for (size_t p = first; p < first + width; p++) {
            row += energy_at(sets->smooth, p);
            folded += gate_at(sets, p) >= 1 ? energy_at(sets->smooth, p) : 0;
        }
        const double sides =
            fmin(energy_at(sets->smooth, first), energy_at(sets->smooth, first + width - 1));
        touching += sides > SL_TUNED.spanning_energy * row / (double)width ? folded : 0;
        all += folded;
    }
    return 2 * touching > all;
}

/* Wide enough for the innermost column that folds. */
static int wing_width(const sl_eigenmaps *sets) {
    const int width = sets->first.width;
    const double least = SL_TUNED.most_folded * mean_column_energy(sets);
    int wing = width / 2;
    while (wing > 1 && fmax(column_energy(sets, wing - 1, true),
                            column_energy(sets, width - wing, true)) < least)
        wing--;
    return SL_MIN(wing + SL_TUNED.wing_margin, width / 2);
}

/* From the middle of row y to one side. */
static void follow(const sl_eigenmaps *sets, sl_coils maps, size_t y, int step) {
    const int width = sets->first.width, wing = (maps.width - width) / 2, n = maps.coils;
    vector inner = read_pixel(sets->first, y * width + width / 2);
    for (int x = width / 2 - (step < 0); x >= 0 && x < width; x += step) {
        const size_t pixel = y * width + x, own = y * maps.width + wing + x;
        const vector first = read_pixel(sets->first, pixel),
                     image = read_pixel(sets->smooth, pixel);
        const int beyond = step < 0 ? wing + x + width : wing + x - width;
        const double gate = beyond >= 0 && beyond < maps.width ? gate_at(sets, pixel) : 0;
        vector second = read_pixel(sets->second, pixel);
        second = blend(1, &second, -product(&first, &second, n), &first, n);
        const double length = sqrt(creal(product(&second, &second, n)));
        second = blend(length > 0 ? 1 / length : 0, &second, 0, &first, n);
        double complex p = product(&first, &inner, n), q = gate * product(&second, &inner, n);
        const double norm = hypot(cabs(p), cabs(q));
        p = norm > 0 ? p / norm : 1;
        q = norm > 0 ? q / norm : 0;
        inner = blend(p, &first, q, &second, n);
        write_map(maps, own, &inner, 1, &image);
        const vector outer = blend(-conj(q), &first, conj(p), &second, n);
        if (gate > 0)
            write_map(maps, y * maps.width + beyond, &outer, gate, &image);
    }
}

sl_coils sl_unfolded_maps(sl_pool *pool, const sl_eigenmaps *sets) {
    sl_coils maps = sets->first;
    maps.width += 2 * wing_width(sets);
    maps = sl_coils_like(pool, maps);
    for (size_t y = 0; maps.values && y < (size_t)maps.height; y++) {
        follow(sets, maps, y, -1);
        follow(sets, maps, y, 1);
    }
    return maps;
}
