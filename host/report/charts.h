/* The summary's charts, as SVG elements. */
#pragma once

#include "io/json.h"

#include <stdio.h>

/* A score's mean and its interval: against R with a line for each series, or for a single R with a
 * row for each. */
void sl_chart_quality(sl_pool *pool, FILE *out, const json_t *summary, const char *score,
                      const char *title);

/* How often each arm of a group takes each line. */
void sl_chart_lines(sl_pool *pool, FILE *out, const json_t *group);
