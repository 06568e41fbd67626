/* The caller's own rules, and the names under which they are values of --policy. */
#pragma once

#include "api/context.h"

/* NULL if no rule has that name. */
const sl_own_rule *sl_context_rule(const sl_context *context, const char *name);

/* sl_settings_set, which also knows those names. */
sl_status sl_context_apply(const sl_context *context, sl_error *error, sl_settings *settings,
                           const char *name, const char *value);

void sl_forget_rules(sl_context *context);
