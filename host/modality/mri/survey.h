/* A slice's k-space, as the searches for its flaws see it. */
#pragma once

#include "core/monitor.h"
#include "scan/coils.h"

typedef struct {
    sl_pool *pool;
    const sl_monitor *monitor;
    sl_coils kspace;
    const double *energy; /* by sample, over all coils */
    int height, width;
    double total;
} sl_survey;

/* 0 where nothing was acquired, and outside. */
static inline double sl_energy_at(const sl_survey *s, int y, int x) {
    return y >= 0 && y < s->height && x >= 0 && x < s->width ? s->energy[(size_t)y * s->width + x]
                                                             : 0;
}
