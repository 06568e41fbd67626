/* Finds the files that are installed with the library. */
#pragma once

#include "core/pool.h"

/* The path of `name` in the folder that holds this library. */
const char *sl_beside_library(sl_pool *pool, const char *name);
