/* Places buffers with known lifetimes in one block of memory. */
#pragma once

#include "core/pool.h"

enum { SL_ARENA_ALIGNMENT = 256 };

typedef struct {
    size_t bytes;
    int first, last; /* the steps during which it is alive, both included */
    size_t offset;   /* filled by sl_arena_plan */
} sl_buffer;

/* Gives each buffer an offset at which it overlaps none alive at the same time. */
sl_status sl_arena_plan(sl_error *error, sl_buffer *buffers, int count, size_t *total_bytes);
