/* Whole files in, and whole folders out. */
#pragma once

#include "core/pool.h"

typedef struct {
    const unsigned char *data;
    size_t size;
} sl_bytes;

/* Maps a regular, non-empty file for as long as the pool lives. Only what is touched is read. */
sl_status sl_file_map(sl_pool *pool, const char *path, sl_bytes *bytes);

bool sl_file_exists(const char *path);

/* The SHA-256 of the parts joined, in hexadecimal. */
typedef struct {
    char text[65];
} sl_hash;
sl_status sl_sha256(sl_error *error, const sl_bytes *parts, int count, sl_hash *hash);

typedef struct {
    const char *name;
    sl_bytes bytes;
} sl_named_bytes;

/* Fails unless the folder, or the nearest existing one above it, can be written to. */
sl_status sl_folder_check(sl_error *error, const char *folder);

/* Creates the folder and writes the files. Nothing is replaced until all are safely on disk. The
 * last one marks the set as whole: its old copy goes first and its new copy comes last. */
sl_status sl_folder_write(sl_error *error, const char *folder, const sl_named_bytes *files,
                          int count);
