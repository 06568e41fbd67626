/* Bands for an operator that treats every part of the image alike. */
#pragma once

#include "operator/operator.h"

/* Whether the whole image can be one unit. */
bool sl_is_small(const sl_operator *op);

/* Covers the image with copies of `op`, the same operator on a smaller image, and groups them in
 * a grid of at most `down` by `across` bands. The last copies overlap their neighbours. */
sl_status sl_tile_bands(sl_pool *pool, const sl_operator *op, sl_shape image, int down, int across,
                        sl_bands *bands);
