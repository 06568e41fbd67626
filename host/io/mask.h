/* A user's mask: a list of indices or a 0/1 array, as text or as .npy. */
#pragma once

#include "io/file.h"

typedef struct {
    const int *indices; /* distinct, in the file's order */
    int count;
} sl_index_list;

/* A 2D array must be constant along its other axis: down the columns, or with `rows`, along them.
 */
sl_status sl_mask_load(sl_pool *pool, const char *path, int candidates, bool rows,
                       sl_index_list *list);

/* One index a line. */
sl_bytes sl_mask_text(sl_pool *pool, sl_index_list list);
