/* The factor that the backends' `add_ratio` takes from two dot products. */
#pragma once

#include "core/tensor.h"

#include <math.h>

SL_PORTABLE double sl_dot_total(const double *dots, size_t sample) {
    double total = 0;
    for (int part = 0; part < SL_DOT_PARTS; part++)
        total += dots[sample * SL_DOT_PARTS + part];
    return total;
}

SL_PORTABLE double sl_dot_ratio(const double *above, const double *below, size_t sample) {
    const double divisor = sl_dot_total(below, sample);
    if (divisor == 0)
        return 0;
    return above ? sl_dot_total(above, sample) / divisor : 1 / sqrt(divisor);
}
