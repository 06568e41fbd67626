/* Multi-coil Cartesian MRI: A x = mask * F(maps * x), with F centred and unitary. Measurements are
 * complex [coils, height, width], and a candidate is a column. */
#pragma once

#include "operator/kspace.h"
#include "operator/operator.h"

/* The maps must outlive the operator. It starts with no line selected. */
sl_status sl_mri_create(sl_pool *pool, sl_backend *backend, sl_coils maps, sl_operator **op);
