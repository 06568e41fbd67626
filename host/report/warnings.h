/* The cells' warnings, counted by kind. Two are of one kind if only their figures differ. */
#pragma once

#include "io/json.h"

/* `kinds` begins as an empty object. */
void sl_count_warning(sl_pool *pool, json_t *kinds, const char *warning);

/* A new reference: for each kind, its first warning with the range of the others, and its cells. */
json_t *sl_warnings_record(sl_pool *pool, json_t *kinds);
