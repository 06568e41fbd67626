#include "core/arena.h"

#include <stdlib.h>
#include <string.h>

typedef sl_buffer *buffer_ref;

static int larger_first(const void *left, const void *right) {
    const sl_buffer *a = *(const buffer_ref *)left, *b = *(const buffer_ref *)right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a > b) - (a < b);
}

static size_t end_of(const sl_buffer *buffer) {
    return (buffer->offset + buffer->bytes + SL_ARENA_ALIGNMENT - 1) / SL_ARENA_ALIGNMENT *
           SL_ARENA_ALIGNMENT;
}

/* Largest first, each in the lowest gap that holds it. order[0..i) is kept sorted by offset. */
sl_status sl_arena_plan(sl_error *error, sl_buffer *buffers, int count, size_t *total_bytes) {
    SL_SCOPED_POOL(pool, error);
    buffer_ref *order = SL_NEW(&pool, buffer_ref, count);
    SL_TRY(error->status);
    for (int i = 0; i < count; i++)
        order[i] = &buffers[i];
    qsort(order, count, sizeof(buffer_ref), larger_first);

    *total_bytes = 0;
    for (int i = 0; i < count; i++) {
        sl_buffer *buffer = order[i];
        buffer->offset = 0;
        int slot = 0;
        for (int j = 0; j < i; j++) {
            const sl_buffer *other = order[j];
            if (other->last < buffer->first || other->first > buffer->last)
                continue;
            if (other->offset >= end_of(buffer))
                break;
            if (end_of(other) > buffer->offset)
                buffer->offset = end_of(other);
        }
        while (slot < i && order[slot]->offset <= buffer->offset)
            slot++;
        memmove(order + slot + 1, order + slot, (i - slot) * sizeof(buffer_ref));
        order[slot] = buffer;
        if (end_of(buffer) > *total_bytes)
            *total_bytes = end_of(buffer);
    }
    return SL_OK;
}
