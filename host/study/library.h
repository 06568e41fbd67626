/* Training images, for tangent spaces. */
#pragma once

#include "study/protocol.h"

/* Reads every slice of the protocol's file or folder, which must have the image's size. K-space
 * gives its root sum of squares. */
sl_status sl_library_load(sl_pool *pool, const sl_protocol *protocol, const sl_prior *prior,
                          sl_shape image, sl_library *library);

/* One slice in the prior's units, as the library holds them. `to` must be zero. */
sl_status sl_library_image(sl_error *error, float *to, sl_coils data, bool is_kspace,
                           const sl_protocol *protocol, const sl_prior *prior);
