/* The arrays that --save asks for. */
#pragma once

#include "acquire/acquisition.h"
#include "api/result.h"

sl_status sl_add_saved_arrays(sl_result *result, const sl_posterior *posterior);
