/* The steps of a graph's forward and backward passes, with their buffers placed in one arena.
 *
 * A buffer lives from its first use to its last, so the forward pass keeps only what the gradient
 * reads: the inputs of norms, modulations and gates, and what attention keeps.
 */
#pragma once

#include "backend/backend.h"
#include "core/arena.h"
#include "prior/graph.h"

/* `weight` times a buffer. Backward steps are linear, so a gradient carries its factor along and a
 * residual branch costs no pass over memory. */
typedef struct {
    int buffer;
    float weight;
} sl_scaled;

typedef enum {
    SL_STEP_FORWARD,  /* the node's own buffer, from its inputs' */
    SL_STEP_BACKWARD, /* to[i], the gradient of input i, from from[0] */
    SL_STEP_SUM,      /* to[0] = from[0] + from[1], of the node's shape */
} sl_step_kind;

typedef struct {
    sl_step_kind kind;
    int node;
    sl_scaled from[2];
    int to[2];
    sl_scaled extra[2]; /* what a norm or a modulation adds to to[i] */
    int statistics;     /* of the node's output, if a norm reads it */
    int kept;           /* a norm's moments or attention's weights, from forward to backward */
    int scratch;        /* for this step alone */
    bool modulates;     /* a convolution that also makes the next node, a modulation of it */
} sl_step;

typedef struct {
    int batch;
    sl_step *steps;
    int forward_steps, step_count; /* the backward steps follow the forward ones */
    sl_buffer *buffers;            /* buffer i < node_count is the output of node i */
    int buffer_count;
    int cotangent; /* the caller writes the output's gradient here; SL_NONE without a gradient */
    sl_scaled gradient; /* of the input */
    size_t bytes;
} sl_plan;

sl_status sl_plan_graph(sl_pool *pool, sl_backend *backend, const sl_graph *graph, int batch,
                        bool gradient, sl_plan *plan);

/* The arithmetic of one sample's pass, with its gradient or without: direct convolutions and
 * attention. */
double sl_graph_operations(const sl_graph *graph, bool gradient);
