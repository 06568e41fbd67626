/* The scale, noise level and coil maps of a scan, from its central lines alone. */
#pragma once

#include "operator/kspace.h"

typedef struct {
    double scale; /* the data over this have a 99th percentile near `level` in the image */
    double noise; /* the deviation of a real component of the data over the scale */
    sl_coils maps;
} sl_calibration;

/* Reads only the `count` lines from `first`. */
sl_status sl_calibrate(sl_pool *pool, sl_coils kspace, int first, int count, double level,
                       sl_calibration *calibration);
