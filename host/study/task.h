/* What run, score, next and recon share: a started acquisition, and the head of their record. */
#pragma once

#include "study/record.h"

typedef sl_status (*sl_task_body)(const sl_settings *, sl_acquisition *, const sl_scan *,
                                  sl_result *);

sl_status sl_task_do(sl_context *context, sl_task task, sl_task_body body, const sl_prior *prior,
                     const sl_scan *scan, sl_result **result);
