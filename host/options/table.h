/* The options. One table serves the command line, the C API and Python. */
#pragma once

#include "protocol/settings.h"

void sl_settings_clear(sl_settings *settings);
sl_status sl_settings_set(sl_error *error, sl_settings *settings, const char *name,
                          const char *value);

bool sl_setting_is_given(const sl_settings *settings, const char *name);

/* One item of a sweep's --slice: "3", or "0-7" with both ends included. */
typedef struct {
    int first, last;
} sl_slice_range;
sl_status sl_slice_range_parse(sl_error *error, const char *text, sl_slice_range *range);

/* Whether a sweep takes a list of values for it. */
bool sl_setting_varies(const char *name);
