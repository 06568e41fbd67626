/* The slices of some files, for work that looks at a sample of them. */
#pragma once

#include "core/monitor.h"
#include "scan/volume.h"

typedef struct {
    const char *path;
    int slice, width; /* of a stored slice */
} sl_place;

typedef struct {
    sl_place *places;
    int count;
} sl_places;

/* Every slice of the files and folders, or the one of --slice. Among several files, one that cannot
 * be opened gets a warning. */
sl_status sl_list_places(sl_pool *pool, const sl_settings *settings, const sl_monitor *monitor,
                         const char *const *paths, size_t count, sl_places *all);

/* At most that many of them, spread evenly, without any that is all zeros or outside the --roi. It
 * fails if none is left. */
sl_status sl_spread_places(sl_pool *pool, const sl_settings *settings, sl_places all, int most,
                           sl_places *some);
