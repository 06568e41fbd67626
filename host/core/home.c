#include "core/home.h"

#include <dlfcn.h>
#include <string.h>

const char *sl_beside_library(sl_pool *pool, const char *name) {
    static const char anchor = 0;
    Dl_info library = {0};
    const char *slash = dladdr(&anchor, &library) ? strrchr(library.dli_fname, '/') : NULL;
    if (!slash)
        return sl_format(pool, "./%s", name);
    return sl_format(pool, "%.*s/%s", (int)(slash - library.dli_fname), library.dli_fname, name);
}
