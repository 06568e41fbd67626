#include "modality/tiling.h"

#include "protocol/tuning.h"

bool sl_is_small(const sl_operator *op) {
    return op->block <= SL_MAX_BLOCK && sl_size(op->image) <= (size_t)SL_TUNED.most_dense_values;
}

/* `copies` of [candidates, block, size], from what each candidate sees of each pixel. */
static float *dense_blocks(sl_pool *pool, const sl_operator *op, int copies) {
    SL_SCOPED_POOL(scratch, pool->error);
    sl_backend *be = op->backend;
    const size_t size = sl_size(op->image), one = op->block * size, all = op->candidates * one;
    float *blocks = SL_DEVICE_NEW(pool, be, float, copies *all);
    float *identity = SL_NEW(&scratch, float, size *size);
    for (size_t i = 0; identity && i < size; i++)
        identity[i * size + i] = 1;
    const float *pixels = sl_to_device(&scratch, be, identity, size * size, sizeof(float));
    float *seen = SL_DEVICE_NEW(&scratch, be, float, all);
    if (!seen)
        return NULL;
    op->probe(op, seen, pixels, (int)size, blocks);
    for (size_t at = 0; at < all; at += one)
        SL_DO(be, transpose, blocks + at, seen + at, size, op->block, 1);
    SL_DO(be, copy_rows, blocks + all, sizeof(float) * all, blocks, 0, copies - 1,
          sizeof(float) * all);
    return blocks;
}

static void list_unit(int *to, sl_shape image, sl_shape unit, int row, int column) {
    const int top = SL_MIN(row * unit.height, image.height - unit.height);
    const int left = SL_MIN(column * unit.width, image.width - unit.width);
    for (int y = top; y < top + unit.height; y++)
        for (int i = 0; i < unit.width * unit.channels; i++)
            *to++ = (y * image.width + left) * image.channels + i;
}

sl_status sl_tile_bands(sl_pool *pool, const sl_operator *op, sl_shape image, int down, int across,
                        sl_bands *bands) {
    SL_SCOPED_POOL(host, pool->error);
    sl_shape unit = op->image;
    const int rows = (image.height + unit.height - 1) / unit.height;
    const int columns = (image.width + unit.width - 1) / unit.width;
    unit.batch = rows * columns;
    down = SL_MIN(down, rows);
    across = SL_MIN(across, columns);
    int *values = SL_NEW(&host, int, sl_size(unit)), *first = SL_NEW(pool, int, down *across + 1);
    SL_TRY(pool->error->status);
    for (int b = 0, done = 0; b < down * across; b++) {
        const int i = b / across, j = b % across;
        for (int row = rows * i / down; row < rows * (i + 1) / down; row++)
            for (int column = columns * j / across; column < columns * (j + 1) / across; column++)
                list_unit(values + done++ * sl_sample_size(unit), image, unit, row, column);
        first[b + 1] = done;
    }
    *bands = (sl_bands){down * across,
                        (int)op->block,
                        unit,
                        first,
                        sl_to_device(pool, op->backend, values, sl_size(unit), sizeof *values),
                        dense_blocks(pool, op, down * across),
                        1};
    return pool->error->status;
}
