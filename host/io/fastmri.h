/* HDF5 files of k-space: fastMRI's, and others like them. */
#pragma once

#include "io/array.h"
#include "io/ismrmrd.h"

#include <stdint.h>

/* A dataset of complex numbers. */
typedef struct {
    int64_t id;     /* negative if the file has none */
    bool is_matlab; /* its parts are named real and imag, not r and i */
    sl_array array; /* its sizes; no data */
} sl_dataset;

typedef struct {
    const char *path;
    sl_dataset kspace, calibration;
    sl_encoding encoding;
} sl_fastmri;

/* The k-space is the dataset named `kspace`, or else the only complex one. */
sl_status sl_fastmri_open(sl_pool *pool, const char *path, sl_fastmri *file);

/* The block of these sizes that begins at `start`, as pairs of floats. It says if that worked. */
bool sl_dataset_read(sl_error *error, const sl_dataset *dataset, const size_t *start,
                     const size_t *sizes, float *to);

/* A file for fastMRI's evaluator, with `reconstruction` [slice, height, width]. */
sl_status sl_fastmri_encode(sl_pool *pool, const float *values, const size_t shape[3],
                            sl_bytes *bytes);
