/* The pictures of results, as PNG files that the pool owns. */
#pragma once

#include "study/estimate.h"
#include "study/metrics.h"

/* Reference, mask and reconstruction, above error, filled part and interval. Without a reference,
 * zero filling and the determined part take the first column. */
sl_status sl_run_figure(sl_pool *pool, const sl_scan *scan, const sl_acquisition *a,
                        const sl_estimate *estimate, const float *reference, sl_metrics metrics,
                        sl_bytes *png);

/* A grid of the first samples. Two channels are shown as a magnitude, and others as their mean. */
sl_status sl_samples_figure(sl_pool *pool, const float *samples, sl_shape shape, sl_bytes *png);
