/* summary.json: the statistics of a sweep, from which its tables and its page are drawn. */
#pragma once

#include "report/tally.h"

/* A new reference. */
json_t *sl_summarise(sl_pool *pool, const char *folder, const json_t *plan, const sl_tally *tally);
