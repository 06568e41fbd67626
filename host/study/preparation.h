/* What acquisitions of one slice can share: its calibration, training images and first clouds. */
#pragma once

#include "study/scanner.h"

typedef struct sl_kept_cloud {
    const char *key;
    const float *host_samples;
    double seconds;
    const struct sl_kept_cloud *older;
} sl_kept_cloud;

/* Begin with a pool and zeros. */
typedef struct {
    sl_pool pool;
    sl_scanner *scanner;
    json_t *warnings; /* of the calibration */
    double seconds;
    sl_library library;
    const sl_kept_cloud *clouds;
} sl_preparation;

/* Protocols with the same text can share a preparation. */
const char *sl_preparation_key(sl_pool *pool, const sl_protocol *protocol);

/* Calibrates and loads what has not been yet, and gives the monitor the calibration's warnings. */
sl_status sl_prepare(sl_preparation *prepared, const sl_problem *problem, const sl_scan *scan,
                     const sl_protocol *protocol, const sl_monitor *monitor);

/* Draws the cloud, or copies an earlier one from the same lines and settings. Then it adds that
 * one's time to `saved_seconds`, and counts its evaluations again. */
sl_status sl_prepared_cloud(sl_preparation *prepared, const sl_problem *problem,
                            const sl_drawing *drawing, const sl_lines *lines, float *cloud,
                            double *saved_seconds);
