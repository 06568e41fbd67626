/* Lists of names, written "first|second|third". */
#pragma once

#include "core/pool.h"

/* The position of `name` in the list, or -1. */
int sl_choice_index(const char *choices, const char *name);

/* A NULL list is empty. */
static inline bool sl_is_among(const char *choices, const char *name) {
    return choices && sl_choice_index(choices, name) >= 0;
}

const char *sl_choice_name(sl_pool *pool, const char *choices, int index);

/* Whether the value is the name; or, `with_path`, the name, a colon and a path. */
bool sl_names_method(const char *value, const char *name, bool with_path);
