/* The values that a picture is shown and scored in. */
#pragma once

#include <stdbool.h>

typedef struct {
    double low, high; /* zeros for none: each picture then has its own range */
} sl_window;

static inline bool sl_has_window(sl_window window) {
    return window.high > window.low;
}
