/* The state of a greedy choice, in device memory, so that its loop never waits for the host. */
#pragma once

#include "backend/device.h"
#include "design/lines.h"

typedef struct {
    int *order; /* the lines so far, sorted so that their order cannot matter; then the new ones */
    double *gains;
    int *closed; /* as in sl_lines */
} sl_greedy;

sl_status sl_greedy_start(sl_pool *pool, sl_backend *backend, const sl_lines *lines,
                          sl_greedy *greedy);

/* Brings back the `added` new lines, and takes them. */
sl_status sl_greedy_finish(sl_backend *backend, sl_greedy greedy, sl_lines *lines, int added);
