/* What was understood of the inputs, as new JSON references. */
#pragma once

#include "prior/prior.h"
#include "scan/scan.h"

json_t *sl_prior_record(const sl_prior *prior);
json_t *sl_scan_record(const sl_scan *scan);
