#include "core/choice.h"

#include <string.h>

int sl_choice_index(const char *choices, const char *name) {
    for (int index = 0;; index++) {
        const size_t length = strcspn(choices, "|");
        if (length == strlen(name) && strncmp(choices, name, length) == 0)
            return index;
        if (!choices[length])
            return -1;
        choices += length + 1;
    }
}

const char *sl_choice_name(sl_pool *pool, const char *choices, int index) {
    for (int i = 0; i < index; i++)
        choices += strcspn(choices, "|") + 1;
    return sl_format(pool, "%.*s", (int)strcspn(choices, "|"), choices);
}

bool sl_names_method(const char *value, const char *name, bool with_path) {
    const size_t length = strlen(name);
    return strncmp(name, value, length) == 0 &&
           (with_path ? value[length] == ':' && value[length + 1] : !value[length]);
}
