/* An acquisition's part of result.json. Functions that return JSON give a new reference. */
#pragma once

#include "study/acquisition.h"
#include "study/metrics.h"
#include "study/result.h"

/* Every setting, under its option's name. */
json_t *sl_protocol_record(sl_pool *pool, const sl_protocol *protocol);

json_t *sl_metrics_record(sl_metrics metrics);

/* `subspace` names what the scores were taken on. */
json_t *sl_geometry_record(sl_geometry geometry, const char *subspace);

/* The lines from the `first` on, their gains, the calibration and the costs; and mask.txt. */
void sl_record_acquisition(sl_result *result, const sl_acquisition *a, int first);
