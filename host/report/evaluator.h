/* The files for fastMRI's evaluator: evaluator/COMBINATION/NAME.h5 in the report's folder.
 *
 * Each begins with an HDF5 user block, which readers pass over. It says that a sweep wrote the file
 * under that name, from which cells, and with what scores. So no list of them has to be kept in
 * step, by shards or across a crash. */
#pragma once

#include "io/json.h"

#define SL_EVALUATOR "evaluator"

typedef struct {
    const char *out, *name; /* the report's folder; and COMBINATION/NAME.h5 */
    sl_hash source;         /* changes whenever its cells do */
} sl_evaluator_file;

/* The file's metrics if it is whole and of that source, or else NULL. Fails if no sweep wrote it.
 */
const json_t *sl_evaluator_metrics(sl_pool *pool, const sl_evaluator_file *file);

sl_status sl_evaluator_write(sl_error *error, const sl_evaluator_file *file, const float *images,
                             const size_t shape[3], const json_t *metrics);

/* These remove only what a sweep wrote. The second spares the names that are of one of the
 * `combinations` and one of the `volumes`, which are sets or NULL. */
sl_status sl_evaluator_remove(sl_error *error, const sl_evaluator_file *file);
sl_status sl_evaluator_prune(sl_error *error, const char *out, const json_t *combinations,
                             const json_t *volumes);
