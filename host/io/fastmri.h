/* fastMRI's HDF5 files. */
#pragma once

#include "io/array.h"
#include "io/ismrmrd.h"

#include <stdint.h>

typedef struct {
    const char *path;
    int64_t dataset;
    sl_array
        array; /* the sizes of `kspace`, [slice, coil, readout, phase] or without coils; no data */
    sl_encoding encoding;
} sl_fastmri;

sl_status sl_fastmri_open(sl_pool *pool, const char *path, sl_fastmri *file);

/* One slice, as pairs of floats. */
sl_status sl_fastmri_read(sl_error *error, const sl_fastmri *file, int slice, float *to);

/* A file for fastMRI's evaluator, with `reconstruction` [slice, height, width]. */
sl_status sl_fastmri_encode(sl_pool *pool, const float *values, const size_t shape[3],
                            sl_bytes *bytes);
