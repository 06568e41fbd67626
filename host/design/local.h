/* The rule `local`: add the candidate that most lowers the expected squared error under the cloud's
 * localised covariance, condition on it, and repeat. */
#pragma once

#include "design/lines.h"
#include "operator/operator.h"

enum { SL_LOCAL_BAND_HEIGHT = 12 };

/* Covariances are multiplied by exp(-d^2 / 2 l^2), for a distance of d pixels and this l. */
#define SL_LOCAL_LENGTH 3.0

typedef struct sl_local sl_local;

/* Takes nearly all the memory that choosing needs, so that a lack of it shows before any sampling.
 */
sl_status sl_local_create(sl_pool *pool, const sl_operator *op, sl_local **local);

/* Takes `added` more lines; that many must be open. The samples are on the device, and `ridge` is
 * the variance that a measured real number is taken to have. */
sl_status sl_local_choose(sl_local *local, const float *samples, int count, double ridge,
                          sl_lines *lines, int added);
