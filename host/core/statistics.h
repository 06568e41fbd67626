/* Summaries of arrays in host memory. */
#pragma once

#include <stddef.h>

void sl_sort(float *values, size_t count);

/* The value `fraction` of the way through the sorted values, interpolated. Reorders them. */
double sl_quantile(float *values, size_t count, double fraction);

/* The largest magnitude, or NaN if any value is NaN. */
float sl_peak(const float *values, size_t count);

/* The index of the first value that is NaN or infinite; `count` if there is none. */
size_t sl_first_nonfinite(const float *values, size_t count);
