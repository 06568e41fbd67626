/* What run, score, next and recon share: a started acquisition, and the head of their record. */
#pragma once

#include "study/record.h"

typedef sl_status (*sl_task_body)(const sl_settings *, sl_acquisition *, const sl_scan *,
                                  sl_result *);

/* A task in two halves, between which a sweep does other work. The pool owns the acquisition. */
sl_status sl_task_start(sl_pool *pool, sl_context *context, sl_task task, const sl_prior *prior,
                        const sl_scan *scan, sl_preparation *preparation, sl_acquisition *a,
                        sl_result *result);
sl_status sl_task_finish(const sl_settings *settings, sl_task_body body, sl_acquisition *a,
                         const sl_scan *scan, sl_result *result);

/* The body of run and recon. */
sl_status sl_reconstruct(const sl_settings *settings, sl_acquisition *a, const sl_scan *scan,
                         sl_result *result);

sl_status sl_task_do(sl_context *context, sl_task task, sl_task_body body, const sl_prior *prior,
                     const sl_scan *scan, sl_result **result);
