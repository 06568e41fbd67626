/* Reading an array out of a mapped file that may be cut short meanwhile. */
#pragma once

#include "io/array.h"

/* sl_array_read through sl_file_copy. It takes a small, fixed amount of memory in any axis order.
 */
sl_status sl_array_fetch(sl_error *error, float *to, const sl_array *array);
