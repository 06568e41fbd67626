/* What a sweep's command asks for. A point is one combination of the settings' lists, and a cell is
 * a point on one slice. Cells are numbered by input, then slice, then point. */
#pragma once

#include "api/context.h"

typedef struct {
    const char *path;
    const char *problem; /* why it cannot be opened, or NULL; it then counts as one slice, -1 */
    sl_hash id;          /* names its file in the index */
    int slices;
    const int *slice; /* NULL for 0, 1, ... */
    long first_cell;
} sl_input;

typedef struct {
    const sl_context *context;
    const sl_prior *prior;
    const char *folder;
    const char
        *engine; /* the version and the tuned constants' hash, as in 1.2.3-0123456789abcdef */
    const char *command; /* that does the same again, as one shard and without submitting it */
    json_t *points;      /* each an object of the settings that vary, as typed */
    int point_count, input_count;
    sl_input *inputs;
    long cells;
    json_t *record; /* sweep.json */
} sl_sweep_plan;

sl_status sl_plan_sweep(sl_pool *pool, const sl_context *context, const sl_prior *prior,
                        const char *const *paths, size_t count, const char *folder,
                        sl_sweep_plan *plan);

static inline int sl_input_slice(const sl_input *input, int position) {
    return input->problem ? -1 : input->slice ? input->slice[position] : position;
}

/* Gives the command's settings that point's values. */
void sl_point_apply(const sl_sweep_plan *plan, int point, sl_settings *settings);

/* Such as "a.h5, slice 3, accel 4, policy local". A negative point or slice is left out. */
const char *sl_cell_name(sl_pool *pool, const sl_sweep_plan *plan, const sl_input *input, int slice,
                         int point);
