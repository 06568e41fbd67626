/* Writing files so that a failure leaves the old ones as they were. */
#pragma once

#include "io/file.h"

#include <stdio.h>
#include <sys/queue.h>

/* Fails unless the folder, or the nearest existing one above it, can be written to. */
sl_status sl_folder_check(sl_error *error, const char *folder);

/* A file under a temporary name, which the pool removes unless it was published. */
typedef struct sl_staged {
    sl_error *error;
    const char *path, *partial;
    FILE *stream;
    LIST_ENTRY(sl_staged) link;
} sl_staged;

/* Creates the folder. NULL on failure. */
sl_staged *sl_stage(sl_pool *pool, const char *folder, const char *name);

/* Nothing is replaced until all are safely on disk. The last one marks the set as whole: its old
 * copy goes first and its new copy comes last. The `stale` paths are removed in between; that list
 * ends in NULL, or is NULL. */
sl_status sl_publish(sl_staged *const *staged, int count, const char *const *stale);

typedef struct {
    const char *name;
    sl_bytes bytes;
} sl_named_bytes;

/* Both steps, for files in memory. */
sl_status sl_folder_replace(sl_error *error, const char *folder, const sl_named_bytes *files,
                            int count, const char *const *stale);
sl_status sl_folder_write(sl_error *error, const char *folder, const sl_named_bytes *files,
                          int count);
sl_status sl_text_write(sl_error *error, const char *folder, const char *name, const char *text);
