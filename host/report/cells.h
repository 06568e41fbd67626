/* A walk over the cells of a plan, which holds one of them at a time. */
#pragma once

#include "io/json.h"

typedef struct {
    int input, point, slice;   /* the slice is -1 in a file that cannot be opened */
    long unit;                 /* counts the slices of all inputs */
    const char *path, *folder; /* of the input; and of the cell, or NULL */
    const json_t *settings;    /* the point's */
    const json_t *result;      /* NULL unless it is done */
    const char *problem;       /* NULL unless it failed; with neither, it is missing */
} sl_stored_cell;

/* The pool lasts for that cell. Return false to stop; the walk then returns false too. */
typedef bool (*sl_cell_visitor)(void *user, sl_pool *pool, const sl_stored_cell *cell);
bool sl_visit_cells(sl_error *error, const char *folder, const json_t *plan, sl_cell_visitor visit,
                    void *user);

/* The folder of one cell, or NULL. */
const char *sl_cell_folder(sl_pool *pool, const char *folder, const json_t *input, int point,
                           int slice);
