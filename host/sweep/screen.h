/* What a look at the data says of a cell, beyond what the index knows from its input's sizes. */
#pragma once

#include "scan/volume.h"
#include "sweep/index.h"

typedef enum { SL_SLICE_READABLE, SL_SLICE_BLANK, SL_SLICE_UNREADABLE } sl_slice_state;

/* One past the volume's end is unreadable. */
sl_slice_state sl_judge_slice(const sl_volume *volume, int slice);

/* For a dry run: sets `foreseen`, and counts those cells as refused. To be quick it reads one slice
 * of each input, and takes the others to have the same empty columns. */
sl_status sl_screen_cells(sl_pool *pool, sl_index *index);
