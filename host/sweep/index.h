/* Each cell's key, and whether it is stored already. A key covers the input's content, the prior,
 * the version, the tuned constants, and those of the resolved settings that can change the result.
 */
#pragma once

#include "sampler/sampler.h"
#include "sweep/plan.h"

/* A point on one input. */
typedef struct {
    sl_hash key;
    const char *problem;   /* why it cannot run, or NULL */
    const char *warning;   /* of its mask file, or NULL */
    const char *cache_key; /* the same text for points that can share a slice's cache */
    bool joins_batch;
    sl_evaluations evaluations; /* of one cell */
    double operations;
} sl_entry;

typedef struct {
    sl_hash hash, stamp; /* of its content, and of the file when that was read */
    sl_entry *entries;   /* by point; NULL if no cell of this shard is on the input */
} sl_indexed;

typedef struct {
    const sl_sweep_plan *plan;
    long first, end; /* the shard's cells */
    bool on_gpu, may_write;
    int batch;
    sl_indexed *inputs;
    bool *wanted; /* by cell, from `first`: those that can run and are not stored */
    long wanted_count, refused_count;
} sl_index;

/* Give the fields before `inputs`. */
sl_status sl_index_fill(sl_pool *pool, sl_index *index);

/* Whether the cell's folder has all that --keep asks for. */
bool sl_cell_is_stored(const sl_sweep_plan *plan, const sl_entry *entry, int slice);
