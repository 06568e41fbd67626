/* The MRI operator as small dense matrices, for the rule `local`. */
#pragma once

#include "operator/operator.h"
#include "scan/coils.h"

sl_status sl_mri_bands(const sl_operator *op, sl_pool *pool, sl_coils maps, sl_bands *bands);
