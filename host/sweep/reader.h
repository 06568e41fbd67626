/* The slices that one device takes from the queue. While a GPU works on one, host threads hash,
 * read and inspect the next few. */
#pragma once

#include "core/errand.h"
#include "sweep/queue.h"

typedef struct {
    int input, position, number;
    sl_scan *scan;   /* the taker frees it; NULL if the slice is blank, or cannot be read */
    sl_error unread; /* why there is none */
    bool is_blank;
} sl_read_slice;

typedef struct sl_reader sl_reader;

/* It reads `ahead` slices besides the one in hand. NULL on failure. */
sl_reader *sl_reader_new(sl_pool *pool, sl_queue *queue, int ahead);

/* False at the end, or once the queue is stopped. */
bool sl_reader_take(sl_reader *reader, sl_read_slice *slice);
