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
    sl_array *array = &v->stored;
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
        *array = v->file.kspace.array;
        return SL_OK;
    }
    SL_TRY(sl_refuse_convertible(pool->error, path));
    SL_REFUSE(pool->error, SL_BAD_INPUT, "%s is not a .h5, .npy, .cfl or .png file", path);
}

static bool is_hdf5(const sl_volume *v) {
    return v->file.path != NULL;
}

/* The longest axis but `taken`; the last of equals. */
static int longest(const sl_array *array, int taken) {
    int best = -1;
    for (int axis = 0; axis < array->axes; axis++)
        if (axis != taken && (best < 0 || array->shape[axis] >= array->shape[best]))
            best = axis;
    return best;
}

/* The two `sides` for the two longest axes, and `others` in turn for the rest. */
static const char *suggest(sl_pool *pool, const sl_array *array, const char *sides,
                           const char *others) {
    const int first = longest(array, -1), second = longest(array, first);
    char letters[SL_MAX_AXES + 1] = "";
    for (int axis = 0; axis < array->axes; axis++) {
        const char *next = axis == first || axis == second ? sides++ : *others ? others++ : "t";
        letters[axis] = *next;
    }
    return sl_format(pool, "%s", letters);
}

/* For k-space that has no usual order. */
static sl_status ask_for_axes(sl_volume *v, const sl_array *array) {
    static const char OUTERMOST_FIRST[SL_MAX_AXES - 1] = "ttttttttttttsc";
    const int rest = SL_MAX(array->axes - 2, 0);
    const bool sides_first = rest && longest(array, -1) < 2;
    const char *others = sides_first ? "cs" : &OUTERMOST_FIRST[sizeof OUTERMOST_FIRST - 1 - rest];
    SL_REFUSE(v->pool->error, SL_BAD_INPUT,
              "the k-space of %s has %d axes, %s: name them, as in --axes %s, or --axes %s if the "
              "phase comes before the readout, as in CMRxRecon",
              v->path, array->axes, v->stored_shape, suggest(v->pool, array, "rp", others),
              suggest(v->pool, array, "pr", others));
}

/* Refuses the usual letters where one of the last two axes is too short to be a side. */
static sl_status doubt_order(sl_volume *v, const sl_array *array, const char *usual) {
    const size_t *end = array->shape + array->axes, outer = end[-3], rows = end[-2], last = end[-1];
    const bool has_coils = strchr(usual, 'c') != NULL;
    const bool short_last = has_coils ? outer > last : 2 * last < SL_MIN(outer, rows);
    const bool short_rows = v->is_kspace && (has_coils ? rows < last && 3 * rows <= 2 * outer
                                                       : 2 * rows < SL_MIN(outer, last));
    if (!short_last && !short_rows)
        return SL_OK;
    const char *likely = suggest(v->pool, array, "rp", v->is_kspace ? "c" : "s");
    if (array->axes == 4)
        likely = sl_format(v->pool, "%s or --axes %s", suggest(v->pool, array, "rp", "sc"),
                           suggest(v->pool, array, "rp", "cs"));
    SL_REFUSE(v->pool->error, SL_BAD_INPUT,
              "%s is %s, whose %s may not come before the readout and the phase; give --axes %s if "
              "they do not, or --axes %s if they do",
              v->path, v->stored_shape, v->is_kspace ? "coils" : "slices", likely, usual);
}

/* fastMRI's order, in which an axis of length 1 counts. */
static sl_status guess_hdf5_axes(sl_volume *v, const char **letters) {
    const sl_array *array = &v->stored;
    const bool has_header = v->file.encoding.height > 0;
    if ((array->axes != 3 && array->axes != 4) || v->file.kspace.is_matlab)
        return ask_for_axes(v, array);
    *letters = array->axes == 4 ? "scrp" : "srp";
    return has_header ? SL_OK : doubt_order(v, array, *letters);
}

/* The usual order for an array without axes of length 1, unless its sizes suggest another. */
static sl_status guess_axes(sl_volume *v, const sl_array *array, const char **letters) {
    static const char *const KSPACE[] = {"rp", "crp", "scrp"}, *const IMAGE[] = {"rp", "srp"};
    const int axes = array->axes;
    if (v->is_kspace && axes > 4)
        return ask_for_axes(v, array);
    if (axes < 2 || axes > (v->is_kspace ? 4 : 3))
        SL_REFUSE(v->pool->error, SL_BAD_INPUT, "%s is %s, but %s", v->path, v->stored_shape,
                  v->is_kspace ? "k-space is [slice, coil, readout, phase] or the end of that"
                               : "an image is [H, W] or [slice, H, W], and k-space is complex");
    *letters = v->is_kspace ? KSPACE[axes - 2] : IMAGE[axes - 2];
    if (axes == 2)
        return SL_OK;
    if (!v->is_kspace && array->shape[axes - 1] <= 4)
        SL_REFUSE(v->pool->error, SL_BAD_INPUT,
                  "%s is real and %s, so its last axis may be colours or real and imaginary parts; "
                  "save it as grey or complex, or give --axes rps if those are slices",
                  v->path, v->stored_shape);
    return doubt_order(v, array, *letters);
}

/* The letters may name the axes of length 1, or leave them all out; each is then one frame. */
static sl_status label_axes(sl_volume *v, const char *letters) {
    sl_array squeezed = v->stored;
    sl_array_squeeze(&squeezed);
    if (!*letters)
        SL_TRY(is_hdf5(v) ? guess_hdf5_axes(v, &letters) : guess_axes(v, &squeezed, &letters));
    const int named = (int)strlen(letters);
    if (named != v->stored.axes && named != squeezed.axes)
        SL_REFUSE(v->pool->error, SL_BAD_SETTING, "--axes %s names %d axes, but %s is %s", letters,
                  named, v->path, v->stored_shape);
    for (int axis = 0; axis < v->stored.axes; axis++) {
        const char *next = named == v->stored.axes || v->stored.shape[axis] != 1 ? letters++ : "t";
        v->letters[axis] = *next;
    }
    return SL_OK;
}

/* A view in the order [slice, coil, readout, phase], whose strides reach only the first slice. */
static sl_array arranged(const sl_array *stored, const char *letters) {
    sl_array array = {stored->data, stored->element, SL_AXES, {1, 1, 1, 1}};
    for (int axis = 0; axis < stored->axes; axis++) {
        const ptrdiff_t to =
            letters[axis] == 't' ? SL_AXIS_SLICE : strchr(LETTERS, letters[axis]) - LETTERS;
        if (__builtin_mul_overflow(array.shape[to], stored->shape[axis], &array.shape[to]))
            array.shape[to] = SIZE_MAX;
        array.stride[to] = stored->stride[axis];
    }
    return array;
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
    v->stored_shape = sl_shape_text(v->pool, v->stored.shape, v->stored.axes);
    v->is_complex = v->stored.element.kind == 'c';
    v->is_kspace = SL_GIVEN(kind) ? kind == SL_KIND_KSPACE : v->is_complex;
    SL_TRY(label_axes(v, letters));
    v->array = arranged(&v->stored, v->letters);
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
    *v = (sl_volume){pool, "the array", .stored = array};
    return understand(v, kind, axes);
}

/* The block of the stored array that is one slice, and its index on each axis. All the slices of a
 * frame come before the next frame's. */
static sl_array locate(const sl_volume *v, size_t slice, size_t *start) {
    sl_array block = v->stored;
    for (const char *letter = "st"; *letter; letter++)
        for (int axis = block.axes - 1; axis >= 0; axis--) {
            if (v->letters[axis] != *letter)
                continue;
            start[axis] = slice % block.shape[axis];
            slice /= block.shape[axis];
            block.shape[axis] = 1;
            if (block.data)
                block.data += start[axis] * block.stride[axis];
        }
    return block;
}

static bool is_in_order(const char *letters) {
    const char *readout = strchr(letters, 'r');
    return !strchr(readout, 'c') && strchr(readout, 'p');
}

static sl_status copy_slice(sl_error *error, const sl_volume *v, const sl_dataset *dataset,
                            int slice, float *to) {
    SL_SCOPED_POOL(pool, error);
    size_t start[SL_MAX_AXES] = {0};
    sl_array block = locate(v, slice, start);
    if (is_hdf5(v)) {
        float *values =
            is_in_order(v->letters) ? to : sl_alloc(&pool, sl_array_pack(&block, false), 1);
        SL_TRY(error->status);
        if (!sl_dataset_read(error, dataset, start, block.shape, values))
            SL_REFUSE(error, SL_BAD_INPUT,
                      "slice %d of %s is damaged, or compressed by a filter other than gzip", slice,
                      v->path);
        SL_TRY(sl_file_check_whole(error, v->data_path));
        if (values == to)
            return SL_OK;
        block.data = (const unsigned char *)values;
    }
    const sl_array array = arranged(&block, v->letters);
    return sl_array_fetch(error, to, &array);
}

/* The dataset matters only in an HDF5 file. */
static sl_status read_values(sl_pool *pool, const sl_volume *v, const sl_dataset *dataset,
                             int slice, sl_coils *data) {
    const size_t *shape = v->array.shape;
    *data = sl_coils_like(pool, (sl_coils){NULL, (int)shape[SL_AXIS_COIL],
                                           (int)shape[SL_AXIS_READOUT], (int)shape[SL_AXIS_PHASE]});
    SL_TRY(pool->error->status);
    const size_t count = data->coils * sl_coil_size(*data);
    float *parts = (float *)data->values;
    SL_TRY(copy_slice(pool->error, v, dataset, slice, parts));
    for (size_t i = count; !v->is_complex && i-- > 0;) {
        parts[2 * i] = parts[i];
        parts[2 * i + 1] = 0;
    }
    const size_t bad = sl_first_nonfinite(parts, 2 * count) / 2;
    if (bad < count)
        SL_REFUSE(pool->error, SL_BAD_INPUT,
                  "%s%s holds NaN or infinity at slice %d, coil %zu, row %zu, column %zu",
                  dataset == &v->file.kspace ? "" : "the calibration of ", v->path, slice,
                  bad / sl_coil_size(*data), bad / data->width % data->height, bad % data->width);
    return SL_OK;
}

sl_status sl_volume_read(sl_pool *pool, const sl_volume *v, int slice, sl_coils *data) {
    return read_values(pool, v, &v->file.kspace, slice, data);
}

bool sl_slice_is_blank(sl_error *error, const sl_volume *volume, int slice) {
    SL_SCOPED_POOL(pool, error);
    sl_coils data;
    return sl_volume_read(&pool, volume, slice, &data) == SL_OK &&
           sl_peak((float *)data.values, 2 * sl_coil_size(data) * data.coils) == 0;
}

sl_status sl_volume_read_calibration(sl_pool *pool, const sl_volume *v, int slice, sl_coils *data) {
    const sl_dataset *dataset = &v->file.calibration;
    const sl_array *array = &dataset->array;
    *data = (sl_coils){0};
    if (!is_hdf5(v) || dataset->id < 0)
        return SL_OK;
    if (array->axes != v->stored.axes ||
        memcmp(array->shape, v->stored.shape, sizeof *array->shape * array->axes) != 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "the calibration of %s is %s, but its k-space is %s",
                  v->path, sl_shape_text(pool, array->shape, array->axes), v->stored_shape);
    SL_TRY(read_values(pool, v, dataset, slice, data));
    if (sl_peak((float *)data->values, 2 * sl_coil_size(*data) * data->coils) == 0)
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
