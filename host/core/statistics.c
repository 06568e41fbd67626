#include "core/statistics.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    const float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

double sl_quantile(float *values, size_t count, double fraction) {
    qsort(values, count, sizeof *values, ascending);
    const double position = fraction * (double)(count - 1);
    const size_t below = (size_t)position, above = below + 1 < count ? below + 1 : below;
    return values[below] + (position - (double)below) * ((double)values[above] - values[below]);
}

float sl_peak(const float *values, size_t count) {
    float peak = 0;
    for (size_t i = 0; i < count; i++)
        if (fabsf(values[i]) > peak || isnan(values[i]))
            peak = fabsf(values[i]);
    return peak;
}

size_t sl_first_nonfinite(const float *values, size_t count) {
    size_t i = 0;
    while (i < count && isfinite(values[i]))
        i++;
    return i;
}
