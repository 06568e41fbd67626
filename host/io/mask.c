#include "io/mask.h"

#include "io/npy.h"
#include "io/numbers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_TEXT = 1 << 20, MOST_VALUES = 1 << 22 };

static sl_status read_array(sl_pool *pool, sl_bytes file, const char *path, bool rows,
                            double **values, int *count) {
    sl_array array;
    SL_TRY(sl_npy_parse(pool->error, file, path, &array));
    sl_array_squeeze(&array);
    const size_t size = sl_array_count(&array), parts = array.element.kind == 'c' ? 2 : 1;
    if (array.axes > 2 || size > MOST_VALUES || size == 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "%s is %s, which is not a mask", path,
                  sl_shape_text(pool, array.shape, array.axes));
    *count = (int)(array.axes == 2 ? array.shape[!rows] : size);
    float *all = SL_NEW(pool, float, parts *size);
    *values = SL_NEW(pool, double, *count);
    SL_TRY(pool->error->status);
    sl_array_read(all, &array);
    for (size_t i = 0; i < size; i++) {
        const size_t run = size / *count, line = rows ? i / run : i % *count;
        (*values)[line] = all[parts * (rows ? line * run : line)];
        if (all[parts * i] != (*values)[line])
            SL_REFUSE(pool->error, SL_BAD_INPUT,
                      "%s is not made of whole %s; for k-space in a 2D pattern, use recon", path,
                      rows ? "rows" : "columns");
    }
    return SL_OK;
}

static sl_status read_text(sl_pool *pool, sl_bytes file, const char *path, double **values,
                           int *count) {
    if (file.size > MOST_TEXT || memchr(file.data, 0, file.size))
        SL_REFUSE(pool->error, SL_BAD_INPUT,
                  "%s is neither a .npy file nor a short UTF-8 list of numbers", path);
    const char *text = sl_format(pool, "%.*s", (int)file.size, (const char *)file.data);
    return sl_numbers(pool, text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0), path,
                      SL_BAD_INPUT, values, count);
}

sl_status sl_mask_load(sl_pool *pool, const char *path, int candidates, bool rows,
                       sl_index_list *list) {
    SL_SCOPED_POOL(scratch, pool->error);
    sl_bytes file;
    double *values = NULL;
    int count = 0, bits = 0;
    SL_TRY(sl_file_map(&scratch, path, &file));
    SL_TRY(sl_has_extension(path, "npy") ? read_array(&scratch, file, path, rows, &values, &count)
                                         : read_text(&scratch, file, path, &values, &count));
    int *indices = SL_NEW(pool, int, candidates);
    bool *seen = SL_NEW(&scratch, bool, candidates);
    SL_TRY(pool->error->status);
    for (int i = 0; i < count; i++)
        bits += values[i] == 0 || values[i] == 1;
    const bool flags = bits == count && count > 2;
    if (flags && count != candidates)
        SL_REFUSE(pool->error, SL_BAD_INPUT,
                  "%s is a 0/1 mask of %d entries, but there are %d lines", path, count,
                  candidates);
    *list = (sl_index_list){indices};
    for (int i = 0; i < count; i++) {
        const double index = flags ? i : values[i];
        if (!(index >= 0 && index < candidates && index == floor(index)))
            SL_REFUSE(pool->error, SL_BAD_INPUT, "%s names line %g, but the lines are 0 to %d",
                      path, index, candidates - 1);
        if (seen[(int)index])
            SL_REFUSE(pool->error, SL_BAD_INPUT, "%s names line %g twice", path, index);
        seen[(int)index] = true;
        if (!flags || values[i] == 1)
            indices[list->count++] = (int)index;
    }
    if (list->count == 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "%s names no line", path);
    return SL_OK;
}

sl_bytes sl_mask_text(sl_pool *pool, sl_index_list list) {
    enum { LINE = 12 };
    char *text = SL_NEW(pool, char, (size_t)LINE *list.count + 1);
    size_t length = 0;
    for (int i = 0; text && i < list.count; i++)
        length += snprintf(text + length, LINE, "%d\n", list.indices[i]);
    return (sl_bytes){(unsigned char *)text, length};
}
