/* What acquisitions of one slice can share: its calibration and its clouds. */
#pragma once

#include "acquire/solver.h"

typedef struct sl_slice_cache sl_slice_cache;

/* NULL on failure. It holds device memory, so release the pool before the device closes. */
sl_slice_cache *sl_slice_cache_new(sl_pool *pool);

/* On one slice, protocols with the same key can share a cache, and a scanner. */
const char *sl_slice_cache_key(sl_pool *pool, const sl_protocol *protocol);

/* First clouds are always kept. Those of later rounds serve only acquisitions that take the same
 * lines, so they are kept only while this is called with one name for those; NULL keeps none. The
 * name must outlive the cache. */
void sl_slice_cache_keep_rounds(sl_slice_cache *cache, const char *lines);

/* Each of these does the work, or takes it from the cache and adds its time to `saved_seconds`. */

/* The cache's own pool takes the place of the setup's. The monitor gets the warnings either way. */
sl_status sl_cached_calibration(sl_slice_cache *cache, sl_setup setup, const sl_prescan *prescan,
                                const sl_measurements *measurements,
                                const sl_calibration **calibration, double *saved_seconds);

/* The evaluations are counted either way. */
sl_status sl_cached_cloud(sl_slice_cache *cache, const sl_solver *solver, const sl_problem *problem,
                          const sl_sampling *sampling, const sl_lines *lines, float *cloud,
                          double *saved_seconds);
