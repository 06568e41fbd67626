#include "scan/volume.h"

#include "core/statistics.h"
#include "io/cfl.h"
#include "io/fetch.h"
#include "io/npy.h"
#include "io/picture.h"

#include <limits.h>
#include <string.h>

static const char LETTERS[] = "scrp";

/* Complex numbers in one slice: 2 GB. */
static const size_t MAX_VALUES = (size_t)1 << 28;

static const char *sibling(sl_pool *pool, const char *stem, const char *lower, const char *upper) {
    const char *shouted = sl_format(pool, "%s.%s", stem, upper);
    return sl_file_exists(shouted) ? shouted : sl_format(pool, "%s.%s", stem, lower);
}

/* BART names a pair by either file, or by their stem. */
static const char *bart_stem(sl_pool *pool, const char *path) {
    if (sl_has_extension(path, "cfl") || sl_has_extension(path, "hdr"))
        return sl_format(pool, "%.*s", (int)strlen(path) - 4, path);
    return !sl_file_exists(path) && sl_file_exists(sibling(pool, path, "cfl", "CFL")) ? path : NULL;
}

const char *sl_volume_data_path(sl_pool *pool, const char *path) {
    const char *stem = bart_stem(pool, path);
    return stem ? sibling(pool, stem, "cfl", "CFL") : path;
}

/* A format that names its axes sets the letters. */
static sl_status open_array(sl_volume *v, const char **letters) {
    sl_pool *pool = v->pool;
    sl_array *array = &v->array;
    sl_bytes file;
    const char *path = v->data_path = sl_volume_data_path(pool, v->path),
               *stem = bart_stem(pool, v->path);
    if (stem) {
        sl_bytes header;
        *letters = **letters ? *letters : "scrp";
        SL_TRY(sl_file_map(pool, path, &file));
        SL_TRY(sl_file_map(pool, sibling(pool, stem, "hdr", "HDR"), &header));
        return sl_cfl_parse(pool->error, header, file, path, array);
    }
    SL_TRY(sl_has_extension(path, "png") ? sl_file_read(pool, path, INT_MAX, &file)
                                         : sl_file_map(pool, path, &file));
    if (sl_has_extension(path, "npy"))
        return sl_npy_parse(pool->error, file, path, array);
    if (sl_has_extension(path, "png"))
        return sl_png_parse(pool, file, path, SL_MAX_SIDE, array);
    if (sl_has_extension(path, "h5") || sl_has_extension(path, "hdf5")) {
        SL_TRY(sl_fastmri_open(pool, path, &v->file));
        *array = v->file.array;
        *letters = array->axes == 4 ? "scrp" : "srp";
        return SL_OK;
    }
    SL_TRY(sl_refuse_convertible(pool->error, path));
    SL_REFUSE(pool->error, SL_BAD_INPUT, "%s is not a .h5, .npy, .cfl or .png file", path);
}

/* The usual order for an array without axes of length 1, unless its sizes suggest another. */
static sl_status guess_axes(sl_volume *v, const sl_array *array, const char **letters) {
    static const char *const KSPACE[] = {"rp", "crp", "scrp"}, *const IMAGE[] = {"rp", "srp"};
    const int axes = array->axes;
    if (axes < 2 || axes > (v->is_kspace ? 4 : 3))
        SL_REFUSE(v->pool->error, SL_BAD_INPUT, "%s is %s, but %s", v->path, v->stored_shape,
                  v->is_kspace ? "k-space is [slice, coil, readout, phase] or the end of that"
                               : "an image is [H, W] or [slice, H, W], and k-space is complex");
    *letters = v->is_kspace ? KSPACE[axes - 2] : IMAGE[axes - 2];
    const size_t last = array->shape[axes - 1];
    if (axes == 2)
        return SL_OK;
    if (!v->is_kspace && last <= 4)
        SL_REFUSE(v->pool->error, SL_BAD_INPUT,
                  "%s is real and %s, so its last axis may be colours or real and imaginary parts; "
                  "save it as grey or complex, or give --axes rps if those are slices",
                  v->path, v->stored_shape);
    const size_t outer = array->shape[axes - 3], rows = array->shape[axes - 2];
    if (v->is_kspace ? outer > last : 2 * last < SL_MIN(outer, rows))
        SL_REFUSE(
            v->pool->error, SL_BAD_INPUT,
            "%s is %s, whose last axis may be the %s; give --axes %s if so, or --axes %s if not",
            v->path, v->stored_shape, v->is_kspace ? "coils" : "slices",
            !v->is_kspace ? "rps"
            : axes == 3   ? "rpc"
                          : "srpc",
            *letters);
    return SL_OK;
}

/* Reorders the view to [slice, coil, readout, phase]. The letters may name the axes of length 1 or
 * leave them all out. */
static sl_status label_axes(sl_volume *v, sl_array *array, const char *letters) {
    if (array->axes != (int)strlen(letters))
        sl_array_squeeze(array);
    if (!*letters)
        SL_TRY(guess_axes(v, array, &letters));
    if (array->axes != (int)strlen(letters))
        SL_REFUSE(v->pool->error, SL_BAD_SETTING, "--axes %s names %zu axes, but %s is %s", letters,
                  strlen(letters), v->path, v->stored_shape);
    const sl_array stored = *array;
    array->axes = SL_AXES;
    for (int axis = 0; axis < SL_AXES; axis++) {
        const char *at = strchr(letters, LETTERS[axis]);
        array->shape[axis] = at ? stored.shape[at - letters] : 1;
        array->stride[axis] = at ? stored.stride[at - letters] : 0;
    }
    return SL_OK;
}

static sl_status check_sizes(sl_volume *v, const size_t *shape) {
    if (SL_MIN(shape[SL_AXIS_READOUT], shape[SL_AXIS_PHASE]) < SL_MIN_SIDE ||
        SL_MAX(shape[SL_AXIS_READOUT], shape[SL_AXIS_PHASE]) > SL_MAX_SIDE)
        SL_REFUSE(v->pool->error, SL_BAD_INPUT,
                  "a slice of %s is %zu x %zu, but sides must be from %d to %d", v->path,
                  shape[SL_AXIS_READOUT], shape[SL_AXIS_PHASE], SL_MIN_SIDE, SL_MAX_SIDE);
    if (shape[SL_AXIS_COIL] < 1 || shape[SL_AXIS_COIL] > (v->is_kspace ? SL_MAX_COILS : 1))
        SL_REFUSE(v->pool->error, SL_BAD_INPUT, "%s has %zu coils; the limit is %d%s", v->path,
                  shape[SL_AXIS_COIL], v->is_kspace ? SL_MAX_COILS : 1,
                  v->is_kspace ? "" : " for an image");
    if (shape[SL_AXIS_COIL] * shape[SL_AXIS_READOUT] * shape[SL_AXIS_PHASE] > MAX_VALUES)
        SL_REFUSE(v->pool->error, SL_BAD_INPUT, "a slice of %s holds more than %zu values", v->path,
                  MAX_VALUES);
    if (shape[SL_AXIS_SLICE] < 1 || shape[SL_AXIS_SLICE] > INT_MAX)
        SL_REFUSE(v->pool->error, SL_BAD_INPUT, "%s has %zu slices", v->path, shape[SL_AXIS_SLICE]);
    return SL_OK;
}

static sl_status understand(sl_volume *v, int kind, const char *letters) {
    v->stored_shape = sl_shape_text(v->pool, v->array.shape, v->array.axes);
    v->is_complex = v->array.element.kind == 'c';
    v->is_kspace = SL_GIVEN(kind) ? kind == SL_KIND_KSPACE : v->is_complex;
    SL_TRY(label_axes(v, &v->array, letters));
    SL_TRY(check_sizes(v, v->array.shape));
    v->slices = (int)v->array.shape[SL_AXIS_SLICE];
    return v->pool->error->status;
}

sl_status sl_volume_open(sl_pool *pool, const char *path, int kind, const char *axes,
                         sl_volume *v) {
    *v = (sl_volume){pool, sl_format(pool, "%s", path)};
    SL_TRY(open_array(v, &axes));
    return understand(v, kind, axes);
}

sl_status sl_volume_of(sl_pool *pool, sl_array array, int kind, const char *axes, sl_volume *v) {
    *v = (sl_volume){pool, "the array", .array = array};
    return understand(v, kind, axes);
}

sl_status sl_volume_read(sl_pool *pool, const sl_volume *v, int slice, sl_coils *data) {
    sl_array array = v->array;
    *data = sl_coils_like(pool, (sl_coils){NULL, (int)array.shape[SL_AXIS_COIL],
                                           (int)array.shape[SL_AXIS_READOUT],
                                           (int)array.shape[SL_AXIS_PHASE]});
    SL_TRY(pool->error->status);
    array.shape[SL_AXIS_SLICE] = 1;
    const size_t count = sl_array_count(&array);
    float *parts = (float *)data->values;
    if (array.data) {
        array.data += slice * array.stride[SL_AXIS_SLICE];
        SL_TRY(sl_array_fetch(pool->error, parts, &array));
    } else {
        SL_TRY(sl_fastmri_read(pool->error, &v->file, slice, parts));
        SL_TRY(sl_file_check_whole(pool->error, v->data_path));
    }
    for (size_t i = count; !v->is_complex && i-- > 0;) {
        parts[2 * i] = parts[i];
        parts[2 * i + 1] = 0;
    }
    const size_t bad = sl_first_nonfinite(parts, 2 * count) / 2;
    if (bad < count)
        SL_REFUSE(pool->error, SL_BAD_INPUT,
                  "%s holds NaN or infinity at slice %d, coil %zu, row %zu, column %zu", v->path,
                  slice, bad / sl_coil_size(*data), bad / data->width % data->height,
                  bad % data->width);
    return SL_OK;
}

sl_status sl_volume_read_calibration(sl_pool *pool, const sl_volume *v, int slice, sl_coils *data) {
    *data = (sl_coils){0};
    return SL_OK;
}

sl_status sl_volume_paths(sl_pool *pool, const char *path, const char ***paths, int *count) {
    static const char *const EXTENSIONS[] = {"h5", "hdf5", "npy", "cfl", "png"};
    if (!sl_is_folder(path)) {
        *paths = SL_NEW(pool, const char *, 1);
        SL_TRY(pool->error->status);
        **paths = path;
        *count = 1;
        return SL_OK;
    }
    int listed = 0;
    SL_TRY(sl_folder_list(pool, path, paths, &listed));
    *count = 0;
    for (int i = 0; i < listed; i++)
        for (int e = 0; e < SL_COUNT(EXTENSIONS); e++)
            if (sl_has_extension((*paths)[i], EXTENSIONS[e]))
                (*paths)[(*count)++] = (*paths)[i];
    if (*count == 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "%s holds no .h5, .npy, .cfl or .png file", path);
    return SL_OK;
}
