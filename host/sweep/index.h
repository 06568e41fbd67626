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
    sl_hash solver_stamp;  /* of the file that its solver reads, when that was hashed */
    bool is_twin;          /* an earlier point has its key, so its cells are that point's */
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
    const char **lines;    /* by point: sl_name_lines */
    bool *wanted;          /* by cell, from `first`: those that can run and are not stored */
    const char **foreseen; /* likewise, once screened: why it would fail, or NULL */
    long wanted_count, refused_count, twin_count;
} sl_index;

/* Give the fields before `inputs`. */
sl_status sl_index_fill(sl_pool *pool, sl_index *index);

static inline bool sl_in_shard(const sl_index *index, long cell) {
    return cell >= index->first && cell < index->end;
}

static inline bool sl_is_wanted(const sl_index *index, long cell) {
    return sl_in_shard(index, cell) && index->wanted[cell - index->first];
}
