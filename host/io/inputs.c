#include "io/inputs.h"

#include "io/file.h"

#include <stdlib.h>

struct sl_input_path {
    const char *path; /* absolute, since a caller may change folder before it writes */
    const sl_input_path *older;
};

void sl_inputs_add(sl_pool *pool, const sl_input_path **inputs, const char *path) {
    char *real = path ? realpath(path, NULL) : NULL;
    sl_input_path *input = real && sl_own(pool, free, real) ? SL_NEW(pool, sl_input_path, 1) : NULL;
    if (!input)
        return;
    *input = (sl_input_path){real, *inputs};
    *inputs = input;
}

void sl_inputs_join(sl_pool *pool, const sl_input_path **inputs, const sl_input_path *others) {
    for (; others; others = others->older)
        sl_inputs_add(pool, inputs, others->path);
}

static const char *find_in_folder(sl_pool *pool, const char *folder, const char *path) {
    const char **paths = NULL;
    int count = 0;
    if (sl_has_extension(path, "txt") || sl_has_extension(path, "json") ||
        sl_folder_list(pool, folder, &paths, &count) != SL_OK)
        return NULL;
    for (int i = 0; i < count; i++)
        if (sl_same_file(paths[i], path))
            return paths[i];
    return NULL;
}

const char *sl_inputs_find(sl_pool *pool, const sl_input_path *inputs, const char *path) {
    const char *found = NULL;
    if (!sl_file_exists(path))
        return NULL;
    for (; inputs && !found; inputs = inputs->older)
        found = sl_is_folder(inputs->path)         ? find_in_folder(pool, inputs->path, path)
                : sl_same_file(inputs->path, path) ? inputs->path
                                                   : NULL;
    return found;
}
