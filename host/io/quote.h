/* Users' text as text, in other languages. The pool owns what these return. */
#pragma once

#include "core/pool.h"

const char *sl_quote_html(sl_pool *pool, const char *text);
const char *sl_quote_latex(sl_pool *pool, const char *text);
const char *sl_quote_markdown(sl_pool *pool, const char *text);

/* One word of a POSIX shell. */
const char *sl_quote_shell(sl_pool *pool, const char *text);

/* One field. Text that a spreadsheet would take for a formula begins with `guard`. */
const char *sl_quote_csv(sl_pool *pool, const char *text, const char *guard);
