#include "report/bootstrap.h"

#include "core/random.h"
#include "core/statistics.h"

enum { RESAMPLES = 10000 };

/* Adds resample r's sums to `totals`, and returns its size. */
static double resample(double *totals, const double *sums, const double *sizes, uint32_t files,
                       int columns, int r) {
    double size = 0;
    uint32_t bits[4];
    for (uint32_t i = 0; i < files; i++) {
        if (i % 4 == 0)
            sl_random_bits(bits, (sl_noise){.sample = r}, i / 4);
        const uint64_t drawn = (uint64_t)bits[i % 4] * files >> 32;
        for (int c = 0; c < columns; c++)
            totals[c] += sums[drawn * columns + c];
        size += sizes[drawn];
    }
    return size;
}

sl_status sl_bootstrap(sl_error *error, const double *sums, const double *sizes, int files,
                       int columns, sl_range *ranges) {
    SL_SCOPED_POOL(pool, error);
    for (int c = 0; c < columns; c++)
        ranges[c] = (sl_range){NAN, NAN};
    if (files < SL_LEAST_FILES)
        return SL_OK;
    double *totals = SL_NEW(&pool, double, (size_t)RESAMPLES *columns),
           *counts = SL_NEW(&pool, double, RESAMPLES);
    float *means = SL_NEW(&pool, float, RESAMPLES);
    SL_TRY(error->status);
#pragma omp parallel for if (files > 100)
    for (int r = 0; r < RESAMPLES; r++)
        counts[r] = resample(totals + (size_t)r * columns, sums, sizes, files, columns, r);
    for (int c = 0; c < columns; c++) {
        for (size_t r = 0; r < RESAMPLES; r++)
            means[r] = (float)(totals[r * columns + c] / counts[r]);
        if (sl_first_nonfinite(means, RESAMPLES) < RESAMPLES)
            continue;
        ranges[c].low = sl_quantile(means, RESAMPLES, 0.025);
        ranges[c].high = sl_quantile(means, RESAMPLES, 0.975);
    }
    return SL_OK;
}
