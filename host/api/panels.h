/* What the figure of a run or a reconstruction shows, and its labels. */
#pragma once

#include "api/record.h"

/* Gives the job's result its figure. The reference may be NULL. */
sl_status sl_draw_panels(const sl_job *job, const sl_measurements *measurements,
                         const sl_estimate *estimate, const float *reference, sl_metrics metrics);
