/* The values of a graph's vectors (biases, gains, shifts) at each noise level of a run. A level is
 * selected by copying its row to a fixed place, so that a recorded pass serves every level. */
#pragma once

#include "backend/device.h"
#include "prior/prior.h"

/* A row begins with the denoiser's factors, as the backend's `combine` takes them: for the
 * network's input, for its output, and for its gradient. */
enum { SL_FACTORS_IN = 0, SL_FACTORS_OUT = 1, SL_FACTORS_GRADIENT = 3, SL_FACTORS = 16 };

typedef struct {
    float *values;  /* on the device: the selected row, the constant vectors, then a row a level */
    size_t *offset; /* by vector */
    size_t row, rows_start;
} sl_vector_table;

sl_status sl_vector_table_create(sl_pool *pool, sl_backend *backend, const sl_graph *graph,
                                 const sl_level *levels, int count, sl_vector_table *table);

void sl_vector_table_select(const sl_vector_table *table, sl_backend *backend, int level);

/* NULL for SL_NONE. */
static inline const float *sl_vector_at(const sl_vector_table *table, int vector) {
    return vector == SL_NONE ? NULL : table->values + table->offset[vector];
}
