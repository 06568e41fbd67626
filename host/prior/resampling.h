/* The sparse maps behind a graph's resampling nodes. */
#pragma once

#include "backend/device.h"
#include "prior/graph.h"

/* Puts the map from `in` to `out` on the device; or, with `transposed`, its exact transpose. */
sl_status sl_resampling_create(sl_pool *pool, sl_backend *backend, sl_resample_mode mode,
                               sl_shape in, sl_shape out, bool transposed,
                               sl_resampling *resampling);
