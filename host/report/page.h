/* report.html: one file, with no script and nothing to fetch. */
#pragma once

#include "io/json.h"

#include <stdio.h>

#define SL_PAGE_TITLE "<title>sightline sweep</title>"

void sl_write_page(sl_pool *pool, FILE *out, const char *folder, const json_t *summary);
