#include "report/cells.h"

#include "io/store.h"

static const json_t *index_of(sl_pool *pool, const char *folder, const json_t *input) {
    return sl_store_read(pool, folder,
                         sl_format(pool, "index/%s.json", sl_json_string_at(input, "id")));
}

static const char *folder_of(sl_pool *pool, const char *folder, const json_t *entry, int slice) {
    const char *key = sl_json_string_at(entry, "key");
    return *key ? sl_store_cell(pool, folder, key, slice) : NULL;
}

const char *sl_cell_folder(sl_pool *pool, const char *folder, const json_t *input, int point,
                           int slice) {
    return folder_of(pool, folder, json_array_get(index_of(pool, folder, input), point), slice);
}

static void read_cell(sl_pool *pool, const char *folder, const json_t *entry,
                      sl_stored_cell *cell) {
    cell->folder = folder_of(pool, folder, entry, cell->slice);
    const json_t *result = cell->folder ? sl_store_read(pool, cell->folder, "result.json") : NULL;
    cell->result = sl_json_at(result, "metrics") ? result : NULL;
    if (cell->folder && !cell->result)
        entry = sl_store_read(pool, cell->folder, "failure.json");
    cell->problem = json_string_value(sl_json_at(entry, "problem"));
}

bool sl_visit_cells(sl_error *error, const char *folder, const json_t *plan, sl_cell_visitor visit,
                    void *user) {
    const json_t *points = sl_json_at(plan, "points"), *inputs = sl_json_at(plan, "inputs");
    sl_stored_cell cell = {0};
    for (; cell.input < (int)json_array_size(inputs); cell.input++) {
        SL_SCOPED_POOL(file, error);
        const json_t *input = json_array_get(inputs, cell.input),
                     *slices = sl_json_at(input, "slices");
        const json_t *index = index_of(&file, folder, input);
        cell.path = sl_json_string_at(input, "path");
        for (size_t i = 0; i < json_array_size(slices); i++, cell.unit++) {
            cell.slice = (int)json_integer_value(json_array_get(slices, i));
            for (cell.point = 0; cell.point < (int)json_array_size(points); cell.point++) {
                SL_SCOPED_POOL(pool, error);
                cell.settings = json_array_get(points, cell.point);
                read_cell(&pool, folder, index ? json_array_get(index, cell.point) : input, &cell);
                if (!visit(user, &pool, &cell) || error->status != SL_OK)
                    return false;
            }
        }
    }
    return true;
}
