/* BART's pairs of .hdr and .cfl files. */
#pragma once

#include "io/array.h"

/* Views the data as [slice, coil, readout, phase]. `path` names the .cfl file, for messages. */
sl_status sl_cfl_parse(sl_error *error, sl_bytes header, sl_bytes data, const char *path,
                       sl_array *array);
