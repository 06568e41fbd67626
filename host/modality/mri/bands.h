/* The MRI operator as small dense matrices, for the rule `local`. */
#pragma once

#include "modality/mri/device_coils.h"
#include "operator/operator.h"

/* As sl_fetch: the middle row of the maps in each band. */
sl_coils sl_fetch_band_maps(sl_pool *pool, sl_device_coils maps);

/* From those, once they are whole. */
sl_status sl_mri_bands(const sl_operator *op, sl_pool *pool, sl_coils maps, sl_bands *bands);
