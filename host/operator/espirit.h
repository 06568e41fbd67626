/* One set of coil maps by ESPIRiT (Uecker et al., 2014). */
#pragma once

#include "operator/kspace.h"

/* Reads only the `count` lines from `first`, whose values should be of order 1. The maps have unit
 * norm at every pixel, and the phase that makes those lines' own smooth image real. */
sl_status sl_espirit(sl_pool *pool, sl_coils kspace, int first, int count, sl_coils *maps);
