#include "io/earlier.h"

#include "core/portable.h"
#include "io/mask.h"
#include "io/store.h"

/* Each file, with a key that its result's record has. */
static const struct {
    const char *name, *key;
} FILES[] = {{"recon.npy", "trust"},
             {"reference.npy", "metrics"},
             {"expected_rss.npy", "noise_floor"},
             {"complex.npy", "saved.complex"},
             {"maps.npy", "saved.maps"},
             {"samples.npy", "saved.samples"},
             {"std.npy", "trust"},
             {"determined.npy", "trust"},
             {"filled.npy", "trust"},
             {"interval.npy", "trust.interval"},
             {"figure.png", "trust"},
             {"figure.png", "settings.height"},
             {"samples.npy", "settings.height"}};

bool sl_is_our_npy(const char *path) {
    return sl_file_opens_with(path, 128, ", ), }");
}

/* Our pictures have one short chunk between their header and their pixels. */
static bool is_our_png(const char *path) {
    return sl_file_opens_with(path, 41, "sRGB") && sl_file_opens_with(path, 54, "IDAT");
}

static bool lists_lines(sl_pool *pool, const char *path, const json_t *lines) {
    const int count = (int)json_array_size(lines);
    int *indices = SL_NEW(pool, int, count);
    sl_bytes file = {0};
    for (int i = 0; indices && i < count; i++)
        indices[i] = (int)json_integer_value(json_array_get(lines, i));
    return sl_file_read(pool, path, SL_FILE_HEAD, &file) == SL_OK &&
           sl_same_bytes(file, sl_mask_text(pool, (sl_index_list){indices, count}));
}

int sl_earlier_files(const char *folder, const char *names[SL_EARLIER_FILES]) {
    sl_error unread = {0};
    SL_SCOPED_POOL(pool, &unread);
    const json_t *record = sl_store_read(&pool, folder, "result.json");
    if (!sl_json_at(record, "format") || !sl_json_at(record, "version") ||
        !sl_json_at(record, "hardware"))
        return 0;
    const json_t *slices = sl_json_at(record, "slices"), *slice = json_array_get(slices, 0);
    for (size_t i = 1; sl_json_at(slice, "blank"); i++)
        slice = json_array_get(slices, i);
    int count = 0;
    const bool only_predicts = sl_json_at(record, "trust") && !sl_json_at(record, "trust.residual");
    for (int i = 0; !only_predicts && i < SL_COUNT(FILES); i++) {
        const json_t *sign = sl_json_at(slice ? slice : record, FILES[i].key);
        const char *path = sl_format(&pool, "%s/%s", folder, FILES[i].name);
        if (sign && !json_is_null(sign) &&
            (sl_has_extension(path, "png") ? is_our_png(path) : sl_is_our_npy(path)))
            names[count++] = FILES[i].name;
    }
    if (lists_lines(&pool, sl_format(&pool, "%s/" SL_MASK_NAME, folder),
                    sl_json_at(record, "lines")))
        names[count++] = SL_MASK_NAME;
    return count;
}
