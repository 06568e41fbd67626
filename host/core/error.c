#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

sl_status sl_fail(sl_error *error, sl_status status, const char *format, ...) {
    if (error->status != SL_OK)
        return error->status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    /* Names from files may hold line breaks or terminal escapes; a message is one plain line. */
    for (char *c = error->message; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    error->status = status;
    return status;
}
