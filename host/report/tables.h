/* The summary's tables, shaped like the paper's Table 4, in three languages. */
#pragma once

#include "io/json.h"

#include <stdio.h>

typedef enum { SL_MARKDOWN, SL_LATEX, SL_HTML } sl_language;

/* Where the data came from, how many cells are done, whose metrics these are, and whether a GPU
 * was passed over. Plain text. */
const char *sl_summary_note(sl_pool *pool, const json_t *summary);

/* One for each group. */
void sl_write_tables(sl_pool *pool, FILE *out, sl_language language, const json_t *summary);

/* `cells` is [rows, columns] of plain text, beginning with the heads. */
void sl_write_table(sl_pool *pool, FILE *out, sl_language language, const char *caption,
                    const char *const *cells, size_t rows, int columns);
