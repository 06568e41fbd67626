/* The scores that a table shows, and their numbers as text. */
#pragma once

#include "io/json.h"

typedef struct {
    const char *key, *head, *gain_head; /* the last is NULL if its gain is not shown */
    int digits;
} sl_score_column;

enum { SL_MOST_SCORE_COLUMNS = 4 };

/* fastMRI's for volumes, and the paper's for slices. Returns their count. */
int sl_score_columns(const json_t *summary, const sl_score_column **columns);

/* Whether the group has a baseline, and something to set against it. */
bool sl_has_gains(const json_t *group);

/* Each is empty for NaN. */
const char *sl_decimal(sl_pool *pool, double value, int digits);
const char *sl_signed(sl_pool *pool, double value, int digits);
const char *sl_wins_text(sl_pool *pool, const json_t *arm);
