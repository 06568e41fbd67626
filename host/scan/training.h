/* Reading a training set, for tangent spaces. */
#pragma once

#include "design/tangent.h"
#include "prior/prior.h"
#include "scan/volume.h"

/* A slice, and the file that it is from. */
typedef struct {
    sl_coils data;
    bool is_kspace;
    const char *path;
} sl_slice;

/* Writes a slice as an image in the prior's units. `to` is zero. */
typedef sl_status (*sl_to_prior)(sl_error *error, float *to, sl_slice slice, const sl_prior *prior);

/* Gives the set every slice of a file or folder. They must have the image's size, but k-space with
 * a header need only be near it once its readout is cropped. */
sl_status sl_training_load(sl_pool *pool, const char *path, sl_shape image, const sl_prior *prior,
                           sl_to_prior convert, sl_training_set *training);
