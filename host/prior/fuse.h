/* Rewrites a graph so that it makes fewer passes over memory, with the same result. */
#pragma once

#include "prior/graph.h"

/* A norm reads both halves of a concatenation where they lie, and so does a 1 x 1 shortcut, as two
 * convolutions. A convolution leaves its bias to its readers if they can all add it. */
sl_status sl_fuse(sl_pool *pool, sl_graph *graph);
