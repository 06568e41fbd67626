/* Whole volumes, scored as fastMRI's evaluator scores them, from the arrays that the cells keep. */
#pragma once

#include "report/tally.h"

#include <stdio.h>

/* After the cells are tallied: writes volumes.csv's text and the evaluator's files under `out`, and
 * fills the tally's volumes. A volume has no score and no file unless all its cells are done. */
sl_status sl_score_volumes(sl_error *error, const char *folder, const char *out, const json_t *plan,
                           FILE *csv, sl_tally *tally);
