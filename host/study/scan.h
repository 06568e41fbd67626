/* One slice from a user's file: which axes are which, and whether it is k-space or an image. */
#pragma once

#include "io/array.h"
#include "operator/kspace.h"

struct sl_scan {
    sl_error error; /* the pool's; a load reports to the caller's own */
    sl_pool pool;
    const char *path, *stored_shape;
    sl_hash hash; /* of the file */
    bool is_kspace, is_complex;
    int slice, slices;
    sl_coils data;            /* an image has one coil */
    int first_line, end_line; /* of k-space: the columns outside [first, end) are empty */
    int missing_lines;        /* empty columns inside that range */
};
