#include "operator/calibration.h"

#include "core/portable.h"
#include "core/statistics.h"
#include "operator/espirit.h"

#include <math.h>

/* The median of |z| for complex noise of deviation 1 in each part. */
static const double MEDIAN_MAGNITUDE = 1.1774100225;

/* From the outer tenth of the readout at each end, where a scan holds little but noise. Fine
 * detail adds to it. Exact zeros are padding, not data. */
static double noise_at_readout_ends(float *magnitudes, sl_coils lines) {
    const int edge = SL_MAX(1, lines.height / 10);
    size_t found = 0;
    for (size_t row = 0; row < (size_t)lines.coils * lines.height; row++) {
        const int y = (int)(row % lines.height);
        for (int x = 0; (y < edge || y >= lines.height - edge) && x < lines.width; x++)
            if (lines.values[row * lines.width + x] != 0)
                magnitudes[found++] = cabsf(lines.values[row * lines.width + x]);
    }
    return found ? sl_quantile(magnitudes, found, 0.5) / MEDIAN_MAGNITUDE : INFINITY;
}

/* From the darkest image rows, which miss the object if any do. The quantile of a row's energy is
 * corrected by the Wilson-Hilferty form of the chi-squared distribution. */
static double noise_in_darkest_rows(float *energy, sl_coils images) {
    const double share = 0.05, normal_quantile = -1.6448536;
    for (int y = 0; y < images.height; y++) {
        double sum = 0;
        for (size_t c = 0; c < (size_t)images.coils; c++)
            for (int x = 0; x < images.width; x++)
                sum += pow(cabsf(images.values[(c * images.height + y) * images.width + x]), 2);
        energy[y] = (float)sum;
    }
    const double freedom = 2.0 * images.coils * images.width, h = 2 / (9 * freedom);
    return sqrt(sl_quantile(energy, images.height, share) /
                (freedom * pow(1 - h + normal_quantile * sqrt(h), 3)));
}

/* Copies `count` columns, divided by `scale`. */
static void copy_lines(sl_coils to, int to_first, sl_coils from, int first, int count,
                       double scale) {
    for (size_t row = 0; row < (size_t)from.coils * from.height; row++)
        for (int x = 0; x < count; x++)
            to.values[row * to.width + to_first + x] =
                (float complex)(from.values[row * from.width + first + x] / scale);
}

sl_status sl_calibrate(sl_pool *pool, sl_coils kspace, int first, int count, double level,
                       sl_calibration *calibration) {
    SL_SCOPED_POOL(scratch, pool->error);
    const sl_coils central = sl_coils_like(&scratch, kspace);
    const sl_coils lines =
        sl_coils_like(&scratch, (sl_coils){NULL, kspace.coils, kspace.height, count});
    float *work = SL_NEW(&scratch, float, lines.coils *sl_coil_size(lines));
    SL_TRY(pool->error->status);

    copy_lines(central, first, kspace, first, count, 1);
    float *image = sl_root_sum_of_squares(&scratch, central);
    SL_TRY(pool->error->status);
    const double scale = sl_quantile(image, sl_coil_size(kspace), 0.99) / level;
    if (!(scale > 0 && isfinite(scale)))
        SL_REFUSE(pool->error, SL_BAD_INPUT, "the %d calibration lines hold no usable signal",
                  count);
    calibration->scale = scale;

    /* Signal can only raise either estimate, so the lower one is the better. */
    copy_lines(lines, 0, kspace, first, count, scale);
    const double at_ends = noise_at_readout_ends(work, lines);
    SL_TRY(sl_fourier(pool->error, lines, true));
    calibration->noise = fmin(at_ends, noise_in_darkest_rows(work, lines));

    copy_lines(central, first, kspace, first, count, scale);
    return sl_espirit(pool, central, first, count, &calibration->maps);
}
