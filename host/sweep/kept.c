#include "sweep/kept.h"

#include "io/mask.h"
#include "io/numbers.h"
#include "io/store.h"

#include <string.h>

static bool lists(const json_t *names, const char *name) {
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(sl_json_string_at(json_array_get(names, i), ""), name) == 0)
            return true;
    return false;
}

static const json_t *saved_names(sl_pool *pool, const sl_settings *s) {
    json_t *names = sl_json_own(pool, json_array());
    const char *at = s->save;
    for (size_t length = 0; (length = sl_find_word(&at)); at += length)
        json_array_append_new(names, json_stringn(at, length));
    return names;
}

static int keep_of(const sl_settings *s) {
    return SL_OR(s->keep, SL_KEEP_FIGURE);
}

/* --save aside. */
static bool is_asked(const sl_settings *s, const json_t *arrays, const char *name) {
    const char *scored = lists(arrays, "expected_rss") ? "expected_rss" : "recon";
    return keep_of(s) == SL_KEEP_ALL ||
           (keep_of(s) == SL_KEEP_FIGURE && strcmp(name, "recon") == 0) ||
           (s->convention == SL_CONVENTION_FASTMRI &&
            (strcmp(name, "reference") == 0 || strcmp(name, scored) == 0));
}

static bool holds(sl_pool *pool, const char *cell, const char *name, const char *ending) {
    return sl_file_exists(sl_format(pool, "%s/%s%s", cell, name, ending));
}

void sl_keep_files(sl_result *result, const sl_settings *s, const char *cell) {
    SL_SCOPED_POOL(pool, result->pool.error);
    const json_t *saved = saved_names(&pool, s);
    json_t *arrays = json_array(), *absent = sl_json_own(&pool, json_array());
    const int made = result->array_count;
    for (int i = 0; i < made; i++)
        json_array_append_new(arrays, json_string(result->arrays[i].name));
    for (size_t i = 0; i < json_array_size(saved); i++)
        if (!lists(arrays, json_string_value(json_array_get(saved, i))))
            json_array_append(absent, json_array_get(saved, i));
    result->array_count = 0;
    for (int i = 0; i < made; i++) {
        const char *name = result->arrays[i].name;
        if (is_asked(s, arrays, name) || lists(saved, name) || holds(&pool, cell, name, ".npy"))
            result->arrays[result->array_count++] = result->arrays[i];
    }
    if (keep_of(s) == SL_KEEP_RECORD && !holds(&pool, cell, "figure", ".png"))
        result->figure.size = 0;
    sl_result_set(result, "arrays", arrays);
    if (json_array_size(absent))
        sl_result_set(result, "absent", json_incref(absent));
}

bool sl_cell_is_stored(const sl_settings *s, const char *cell) {
    sl_error error = {0};
    SL_SCOPED_POOL(pool, &error);
    const json_t *record = sl_store_read(&pool, cell, "result.json");
    if (json_is_true(sl_json_at(record, "blank")))
        return true;
    const json_t *arrays = sl_json_at(record, "arrays"), *saved = saved_names(&pool, s);
    if (!arrays) /* cells from before that list all made these */
        arrays = sl_json_own(&pool, json_pack("[sss]", "recon", "reference", "filled"));
    bool whole = sl_json_at(record, "metrics") && holds(&pool, cell, SL_MASK_NAME, "") &&
                 (keep_of(s) == SL_KEEP_RECORD || holds(&pool, cell, "figure", ".png"));
    for (size_t i = 0; whole && i < json_array_size(arrays); i++) {
        const char *name = sl_json_string_at(json_array_get(arrays, i), "");
        whole = !is_asked(s, arrays, name) || holds(&pool, cell, name, ".npy");
    }
    for (size_t i = 0; whole && i < json_array_size(saved); i++) {
        const char *name = json_string_value(json_array_get(saved, i));
        whole = lists(sl_json_at(record, "absent"), name) || holds(&pool, cell, name, ".npy");
    }
    return whole;
}

sl_status sl_store_blank(sl_error *error, const char *cell, int slice) {
    SL_SCOPED_POOL(pool, error);
    const char *warning = sl_format(&pool, "slice %d is all zeros, so it has no scores", slice);
    return sl_store_write(
        error, cell, "result.json",
        sl_json_own(&pool, json_pack("{sb s[s]}", "blank", true, "warnings", warning)));
}
