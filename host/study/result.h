/* A result: a JSON record, some arrays, and perhaps a picture. */
#pragma once

#include "io/json.h"
#include "study/context.h"

enum { SL_RESULT_ARRAYS = 8 };

typedef struct {
    const char *name;
    const float *values;
    size_t shape[4];
    int axes;
} sl_result_entry;

struct sl_result {
    sl_pool pool; /* reports to the context while the result is being made, and is closed after */
    const sl_monitor *caller;
    sl_monitor monitor; /* the caller's, but it also keeps warnings in the record */
    json_t *record;
    const char *text;
    sl_result_entry arrays[SL_RESULT_ARRAYS];
    int array_count;
    const char *source;    /* a volume's own file, which writing must not replace */
    sl_bytes figure, mask; /* figure.png and mask.txt, where there are any */
    sl_named_bytes volume; /* for fastMRI's evaluator, if it has bytes */
};

/* Runs `make` on a new, empty result, and hands that over only if all went well. */
typedef sl_status (*sl_result_maker)(sl_context *context, const void *inputs, sl_result *result);
sl_status sl_result_make(sl_context *context, sl_result_maker make, const void *inputs,
                         sl_result **result);

/* Steals the reference. NULL is recorded as a lack of memory. */
void sl_result_set(sl_result *result, const char *key, json_t *value);

/* Sets "format", "version", "device" and "hardware". */
void sl_result_stamp(sl_result *result, const sl_backend *backend);

/* The type that the settings ask for, or `automatic` for auto. A device without it takes f32. */
sl_type sl_choose_precision(sl_result *result, const sl_settings *settings,
                            const sl_backend *backend, sl_type automatic);

/* The values must live as long as the result's pool. */
void sl_result_add_array(sl_result *result, sl_result_entry entry);

/* JSON has no NaN or infinity, and its strings are UTF-8: these give null in their place. */
json_t *sl_json_number(double value);
json_t *sl_json_text(const char *text);
