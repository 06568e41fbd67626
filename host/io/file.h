/* Finding, reading and hashing files. */
#pragma once

#include "core/pool.h"

typedef struct {
    const unsigned char *data;
    size_t size;
} sl_bytes;

/* Maps a regular, non-empty file for as long as the pool lives. Only what is touched is read. */
sl_status sl_file_map(sl_pool *pool, const char *path, sl_bytes *bytes);

bool sl_file_exists(const char *path);

/* In either case. */
bool sl_has_extension(const char *path, const char *extension);

/* Fails, with the command to run, if this is a file for sightline-convert. */
sl_status sl_refuse_convertible(sl_error *error, const char *path);

bool sl_is_folder(const char *path);
bool sl_same_file(const char *a, const char *b);

/* The paths in a folder, sorted, without hidden ones. */
sl_status sl_folder_list(sl_pool *pool, const char *folder, const char ***paths, int *count);

/* The SHA-256 of the parts joined, in hexadecimal. */
typedef struct {
    char text[65];
} sl_hash;
sl_status sl_sha256(sl_error *error, const sl_bytes *parts, int count, sl_hash *hash);

/* The same of a file, read in pieces so that it takes no memory. */
sl_status sl_file_sha256(sl_error *error, const char *path, sl_hash *hash);
