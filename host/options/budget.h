/* The lines that are given before any is chosen, and how many there are to be in all. */
#pragma once

#include "acquire/rule.h"

/* The protocol has its geometry and its rules. */
sl_status sl_resolve_budget(const sl_request *request, const sl_defaults *defaults,
                            sl_protocol *protocol);

/* Once the ACS is known: a mask that was laid out has no order of its own, and takes those first.
 */
sl_status sl_order_given(sl_pool *pool, sl_protocol *protocol);
