/* Coil maps by ESPIRiT (Uecker et al., 2014). */
#pragma once

#include "scan/coils.h"

/* One uncropped set with unit norm at each pixel, from the central rows and columns alone. The maps
 * carry the image's low-resolution phase. `folded_fraction` is the part of the image's energy in
 * pixels that would need a second set. */
sl_status sl_espirit(sl_pool *pool, sl_coils kspace, int rows, int columns, double noise,
                     sl_coils *maps, double *folded_fraction);
