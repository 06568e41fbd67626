/* Rows of an image. Measurements are the image itself, with zeros in the other rows. */
#pragma once

#include "operator/operator.h"

sl_status sl_rows_create(sl_pool *pool, sl_backend *backend, sl_shape image, sl_operator **op);
