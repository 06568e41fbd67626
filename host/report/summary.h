/* summary.json: the statistics of a sweep, from which its tables and its page are drawn. */
#pragma once

#include "report/tally.h"

#define SL_GROUPINGS "none|contrast"

/* A new reference. An empty `group_by` is `contrast` if the inputs have several. */
json_t *sl_summarise(sl_pool *pool, const char *folder, const json_t *plan, const sl_tally *tally,
                     const char *group_by);
