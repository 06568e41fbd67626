#include "study/scan.h"

#include "core/statistics.h"
#include "io/cfl.h"
#include "io/npy.h"
#include "io/picture.h"
#include "study/context.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SLICE, COIL, READOUT, PHASE, AXES };
static const char LETTERS[] = "scrp";

/* Complex numbers in one slice: 2 GB. */
static const size_t MAX_VALUES = (size_t)1 << 28;

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

static const char *sibling(sl_pool *pool, const char *stem, const char *lower, const char *upper) {
    const char *shouted = sl_format(pool, "%s.%s", stem, upper);
    return sl_file_exists(shouted) ? shouted : sl_format(pool, "%s.%s", stem, lower);
}

/* BART names a pair by either file, or by their stem. */
static const char *bart_stem(sl_pool *pool, const char *path) {
    if (has_extension(path, "cfl") || has_extension(path, "hdr"))
        return sl_format(pool, "%.*s", (int)strlen(path) - 4, path);
    return !sl_file_exists(path) && sl_file_exists(sibling(pool, path, "cfl", "CFL")) ? path : NULL;
}

/* `labelled` says that the format itself names the axes, as [slice, coil, readout, phase]. */
static sl_status open_array(sl_pool *pool, const char *path, sl_array *array, bool *labelled,
                            sl_bytes *file) {
    const char *stem = bart_stem(pool, path);
    *labelled = stem != NULL;
    if (stem) {
        sl_bytes header;
        path = sibling(pool, stem, "cfl", "CFL");
        SL_TRY(sl_file_map(pool, path, file));
        SL_TRY(sl_file_map(pool, sibling(pool, stem, "hdr", "HDR"), &header));
        return sl_cfl_parse(pool->error, header, *file, path, array);
    }
    SL_TRY(sl_file_map(pool, path, file));
    if (has_extension(path, "npy"))
        return sl_npy_parse(pool->error, *file, path, array);
    if (has_extension(path, "png"))
        return sl_png_parse(pool, *file, path, SL_MAX_SIDE, array);
    SL_REFUSE(pool->error, SL_BAD_INPUT, "%s is not a .npy, .cfl or .png file", path);
}

/* The usual order for an array without axes of length 1, unless its sizes suggest another. */
static sl_status guess_axes(sl_scan *scan, const sl_array *array, const char **letters) {
    static const char *const KSPACE[] = {"rp", "crp", "scrp"}, *const IMAGE[] = {"rp", "srp"};
    const int axes = array->axes;
    if (axes < 2 || axes > (scan->is_kspace ? 4 : 3))
        SL_REFUSE(&scan->error, SL_BAD_INPUT, "%s is %s, but %s", scan->path, scan->stored_shape,
                  scan->is_kspace ? "k-space is [slice, coil, readout, phase] or the end of that"
                                  : "an image is [H, W] or [slice, H, W], and k-space is complex");
    *letters = scan->is_kspace ? KSPACE[axes - 2] : IMAGE[axes - 2];
    const size_t last = array->shape[axes - 1];
    if (axes == 2)
        return SL_OK;
    if (!scan->is_kspace && last <= 4)
        SL_REFUSE(&scan->error, SL_BAD_INPUT,
                  "%s is real and %s, so its last axis may be colours or real and imaginary parts; "
                  "save it as grey or complex, or give --axes rps if those are slices",
                  scan->path, scan->stored_shape);
    const size_t outer = array->shape[axes - 3], rows = array->shape[axes - 2];
    if (scan->is_kspace ? outer > last : 2 * last < SL_MIN(outer, rows))
        SL_REFUSE(
            &scan->error, SL_BAD_INPUT,
            "%s is %s, whose last axis may be the %s; give --axes %s if so, or --axes %s if not",
            scan->path, scan->stored_shape, scan->is_kspace ? "coils" : "slices",
            !scan->is_kspace ? "rps"
            : axes == 3      ? "rpc"
                             : "srpc",
            *letters);
    return SL_OK;
}

/* Reorders the view to [slice, coil, readout, phase]. The letters may name the axes of length 1 or
 * leave them all out. */
static sl_status label_axes(sl_scan *scan, sl_array *array, const char *letters) {
    if (array->axes != (int)strlen(letters))
        sl_array_squeeze(array);
    if (!*letters)
        SL_TRY(guess_axes(scan, array, &letters));
    if (array->axes != (int)strlen(letters))
        SL_REFUSE(&scan->error, SL_BAD_SETTING, "--axes %s names %zu axes, but %s is %s", letters,
                  strlen(letters), scan->path, scan->stored_shape);
    const sl_array stored = *array;
    array->axes = AXES;
    for (int axis = 0; axis < AXES; axis++) {
        const char *at = strchr(letters, LETTERS[axis]);
        array->shape[axis] = at ? stored.shape[at - letters] : 1;
        array->stride[axis] = at ? stored.stride[at - letters] : 0;
    }
    return SL_OK;
}

static sl_status check_sizes(sl_scan *scan, const size_t *shape) {
    if (SL_MIN(shape[READOUT], shape[PHASE]) < SL_MIN_SIDE ||
        SL_MAX(shape[READOUT], shape[PHASE]) > SL_MAX_SIDE)
        SL_REFUSE(&scan->error, SL_BAD_INPUT,
                  "a slice of %s is %zu x %zu, but sides must be from %d to %d", scan->path,
                  shape[READOUT], shape[PHASE], SL_MIN_SIDE, SL_MAX_SIDE);
    if (shape[COIL] < 1 || shape[COIL] > (scan->is_kspace ? SL_MAX_COILS : 1))
        SL_REFUSE(&scan->error, SL_BAD_INPUT, "%s has %zu coils; the limit is %d%s", scan->path,
                  shape[COIL], scan->is_kspace ? SL_MAX_COILS : 1,
                  scan->is_kspace ? "" : " for an image");
    if (shape[COIL] * shape[READOUT] * shape[PHASE] > MAX_VALUES)
        SL_REFUSE(&scan->error, SL_BAD_INPUT, "a slice of %s holds more than %zu values",
                  scan->path, MAX_VALUES);
    if (shape[SLICE] < 1 || shape[SLICE] > INT_MAX)
        SL_REFUSE(&scan->error, SL_BAD_INPUT, "%s has %zu slices", scan->path, shape[SLICE]);
    return SL_OK;
}

static sl_status read_slice(sl_scan *scan, sl_array array) {
    const sl_coils sizes = {NULL, (int)array.shape[COIL], (int)array.shape[READOUT],
                            (int)array.shape[PHASE]};
    const sl_coils data = scan->data = sl_coils_like(&scan->pool, sizes);
    SL_TRY(scan->error.status);
    array.data += scan->slice * array.stride[SLICE];
    array.shape[SLICE] = 1;
    const size_t count = sl_array_count(&array);
    float *parts = (float *)data.values;
    sl_array_read(parts, &array);
    for (size_t i = count; !scan->is_complex && i-- > 0;) {
        parts[2 * i] = parts[i];
        parts[2 * i + 1] = 0;
    }
    const size_t bad = sl_first_nonfinite(parts, 2 * count) / 2;
    if (bad < count)
        SL_REFUSE(&scan->error, SL_BAD_INPUT,
                  "%s holds NaN or infinity at slice %d, coil %zu, row %zu, column %zu", scan->path,
                  scan->slice, bad / sl_coil_size(data), bad / data.width % data.height,
                  bad % data.width);
    if (sl_peak(parts, 2 * count) == 0)
        SL_REFUSE(&scan->error, SL_BAD_INPUT, "slice %d of %s is all zeros", scan->slice,
                  scan->path);
    return SL_OK;
}

static void find_empty_lines(sl_scan *scan) {
    const sl_coils data = scan->data;
    int filled = 0;
    for (int x = 0; x < data.width; x++) {
        bool empty = scan->is_kspace;
        for (size_t row = 0; empty && row < (size_t)data.coils * data.height; row++)
            empty = data.values[row * data.width + x] == 0;
        if (empty)
            continue;
        if (filled++ == 0)
            scan->first_line = x;
        scan->end_line = x + 1;
    }
    scan->missing_lines = scan->end_line - scan->first_line - filled;
}

static sl_status load(sl_scan *scan, const char *path, const sl_settings *settings) {
    SL_SCOPED_POOL(files, &scan->error);
    sl_array array;
    sl_bytes file;
    bool labelled = false;
    scan->path = sl_format(&scan->pool, "%s", path);
    SL_TRY(open_array(&files, path, &array, &labelled, &file));
    scan->stored_shape = sl_shape_text(&scan->pool, array.shape, array.axes);
    scan->is_complex = array.element.kind == 'c';
    scan->is_kspace =
        SL_GIVEN(settings->kind) ? settings->kind == SL_KIND_KSPACE : scan->is_complex;
    if (*settings->axes || !labelled)
        SL_TRY(label_axes(scan, &array, settings->axes));
    SL_TRY(check_sizes(scan, array.shape));
    scan->slices = (int)array.shape[SLICE];
    scan->slice = SL_OR(settings->slice, scan->slices / 2);
    if (scan->slice >= scan->slices)
        SL_REFUSE(&scan->error, SL_BAD_SETTING, "--slice is %d, but %s has slices 0 to %d",
                  scan->slice, path, scan->slices - 1);
    SL_TRY(read_slice(scan, array));
    find_empty_lines(scan);
    return sl_sha256(&scan->error, &file, 1, &scan->hash);
}

sl_status sl_scan_load(sl_context *context, const char *path, sl_scan **scan) {
    sl_error *error = sl_begin(context);
    sl_scan *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        SL_REFUSE(error, SL_NO_MEMORY, "out of memory");
    loaded->pool.error = &loaded->error;
    if (load(loaded, path, &context->settings) == SL_OK) {
        *scan = loaded;
        return SL_OK;
    }
    *error = loaded->error;
    sl_scan_free(loaded);
    return error->status;
}

void sl_scan_free(sl_scan *scan) {
    if (scan)
        sl_pool_release(&scan->pool);
    free(scan);
}
