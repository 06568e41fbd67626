/* NumPy's .npy format. */
#pragma once

#include "io/array.h"

/* Views the array in a file's bytes. `path` is for messages. */
sl_status sl_npy_parse(sl_error *error, sl_bytes file, const char *path, sl_array *array);

/* A float32 array in C order. */
sl_status sl_npy_encode(sl_pool *pool, const float *values, const size_t *shape, int axes,
                        sl_bytes *file);

/* The same as complex64, from the pairs along the last axis. */
sl_status sl_npy_encode_complex(sl_pool *pool, const float *values, const size_t *shape, int axes,
                                sl_bytes *file);
