/* A status with its message. The first failure sticks, so a run of calls needs one check. */
#pragma once

#include "sightline.h"

typedef struct {
    sl_status status;
    char message[1024];
} sl_error;

/* Records a failure unless there is one already. Returns the status that stands. */
sl_status sl_fail(sl_error *error, sl_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define SL_TRY(call)                                                                               \
    do {                                                                                           \
        const sl_status tried_ = (call);                                                           \
        if (tried_ != SL_OK)                                                                       \
            return tried_;                                                                         \
    } while (0)

/* Returns from the calling function with this failure. */
#define SL_REFUSE(error, status, ...) return (sl_fail(error, status, __VA_ARGS__), (status))
