/* One device's share of a sweep. */
#pragma once

#include "sweep/queue.h"

/* Runs and stores cells until the queue is empty. A cell's failure is stored with it; a failure to
 * write, a failed device and a cancellation stop the queue. Each cell records `fallback`, a warning
 * or NULL. */
void sl_work(sl_queue *queue, const char *device, const char *fallback);
