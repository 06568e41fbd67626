/* What run, score, next, recon and a sweep's cell share: an acquisition, the scanner that feeds it,
 * and the head of their record. */
#pragma once

#include "acquire/acquisition.h"
#include "api/result.h"

/* What tasks on one slice share, if their protocols have one sl_slice_cache_key. Begin with a pool
 * and zeros, and release the pool before the device closes. */
typedef struct {
    sl_pool pool;
    sl_scanner *scanner;
    sl_warning_log warnings; /* the scanner's */
    double seconds;          /* that it took to open */
    sl_training_set training;
    sl_slice_cache *cache;
} sl_shared_slice;

/* Does ahead what runs with those settings can do without a device, on any thread. Afterwards the
 * pool may be given another error. */
sl_status sl_shared_slice_prepare(sl_shared_slice *shared, const sl_settings *settings,
                                  const sl_prior *prior, const sl_scan *scan);

/* It must stay in its place once it has begun. */
typedef struct {
    sl_pool *pool; /* owns the acquisition */
    const sl_settings *settings;
    const sl_prior *prior;
    const sl_scan *scan;
    sl_shared_slice *shared;
    sl_result *result;
    sl_protocol protocol;
    sl_backend *backend;
    sl_acquirer *acquisition;
    bool defers;    /* its caller concludes the result */
    bool is_live;   /* its caller feeds it, so the scanner holds no lines and no truth */
    bool is_flawed; /* those lines are, for a cause that a warning named */
} sl_job;

typedef sl_status (*sl_job_body)(sl_job *job);

/* Give the fields before the protocol. This resolves it, and opens the scanner and the acquisition.
 */
sl_status sl_job_begin(sl_job *job, sl_context *context, sl_task task);

/* Feeds the acquisition those lines from the scanner. */
sl_status sl_job_feed(sl_job *job, sl_index_list lines);

/* Has it propose the lines that are due and feeds them, up to the end of that round. */
sl_status sl_job_acquire(sl_job *job, int rounds);

/* Runs the body, and records the time that all of the job took. */
sl_status sl_job_finish(sl_job *job, sl_job_body body);

/* The body of run and recon. It goes on from whatever has been acquired. */
sl_status sl_job_reconstruct(sl_job *job);

/* All of a task on one slice. */
sl_status sl_task_do(sl_context *context, sl_task task, sl_job_body body, const sl_prior *prior,
                     const sl_scan *scan, sl_result **result);
