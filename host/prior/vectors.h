/* The values of a graph's vectors (biases, gains, shifts) at each noise level of a run. */
#pragma once

#include "backend/device.h"
#include "prior/prior.h"

typedef struct {
    const float *values; /* on the device: the constant vectors, then a row of timed ones a level */
    size_t *offset, *stride; /* by vector */
} sl_vector_table;

sl_status sl_vector_table_create(sl_pool *pool, sl_backend *backend, const sl_graph *graph,
                                 const sl_level *levels, int count, sl_vector_table *table);

/* NULL for SL_NONE. */
static inline const float *sl_vector_at(const sl_vector_table *table, int vector, int level) {
    return vector == SL_NONE
               ? NULL
               : table->values + table->offset[vector] + table->stride[vector] * level;
}
