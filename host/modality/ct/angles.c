/* The angles and the detector, from the options. */
#include "io/column.h"
#include "io/npy.h"
#include "io/numbers.h"
#include "modality/ct/ct.h"

#include <string.h>

enum { MOST_BYTES = 1 << 20 };

static sl_status read_array(sl_pool *pool, sl_bytes file, const char *path, sl_column *c) {
    sl_array array;
    SL_TRY(sl_npy_parse(pool->error, file, path, &array));
    sl_array_squeeze(&array);
    if (array.axes != 1 || array.element.kind == 'c')
        SL_REFUSE(pool->error, SL_BAD_INPUT, "%s is not a list of degrees", path);
    c->count = (int)array.shape[0];
    float *values = SL_NEW(pool, float, c->count);
    c->values = SL_NEW(pool, double, c->count);
    SL_TRY(pool->error->status);
    sl_array_read(values, &array);
    for (int i = 0; i < c->count; i++)
        c->values[i] = values[i];
    return SL_OK;
}

static sl_status read_file(sl_pool *pool, const char *path, sl_column *c) {
    sl_bytes file;
    SL_TRY(sl_file_read(pool, path, MOST_BYTES, &file));
    SL_TRY(sl_has_extension(path, "npy") ? read_array(pool, file, path, c)
                                         : sl_column_read(pool, file, path, c));
    if (c->maybe_index || c->count < 2)
        SL_REFUSE(pool->error, SL_BAD_INPUT,
                  "%s must hold two angles or more, alone in one row or one column", path);
    for (int i = 0; i < c->count; i++)
        if (!isfinite(c->values[i]))
            SL_REFUSE(pool->error, SL_BAD_INPUT, "%s holds NaN or infinity", path);
    if (c->maybe_header == 1 && c->values[1] == 0) /* pandas' name for the column */
        *c = (sl_column){c->values + 1, c->count - 1};
    return SL_OK;
}

static bool names_file(const char *text) {
    return sl_has_extension(text, "npy") || sl_has_extension(text, "txt") ||
           sl_has_extension(text, "csv") || (isnan(sl_number(text)) && sl_file_exists(text));
}

/* With room for `more`. */
static sl_status list_angles(const sl_request *r, int side, int more, double **degrees,
                             int *count) {
    const char *text = r->settings->angles;
    sl_column c = {0};
    SL_TRY(names_file(text)
               ? read_file(r->pool, text, &c)
               : sl_numbers(r->pool, text, "--angles", SL_BAD_SETTING, &c.values, &c.count));
    const bool even = c.count <= 1;
    const double n = !*text ? side : even ? c.values[0] : c.count;
    if (n < 2 || n > SL_MAX_ANGLES || n != floor(n))
        SL_WRONG_SETTING(r, "--angles takes a count from 2 to %d, or a list of that many degrees",
                         SL_MAX_ANGLES);
    *count = (int)n;
    *degrees = SL_NEW(r->pool, double, *count + more);
    for (int j = 0; *degrees && j < *count; j++)
        (*degrees)[j] = even ? 180 * j / n : c.values[j];
    return r->pool->error->status;
}

static sl_status check_sinogram(const sl_request *r, const double *degrees, int count) {
    const sl_coils data = r->scan->data;
    double least = INFINITY, most = -INFINITY;
    if (count != data.width)
        SL_UNFIT_INPUT(r, "--angles gives %d angles, but %s is read as %d bins of %d angles%s",
                       count, r->scan->path, data.height, data.width,
                       count == data.height ? "; if its angles come first, give --axes pr" : "");
    for (int j = 0; j < count; j++) {
        least = fmin(least, degrees[j]);
        most = fmax(most, degrees[j]);
    }
    if (most - least <= 2 * SL_PI + 1e-6)
        SL_WRONG_SETTING(r, "the angles span only %.3g, as radians would: give them in degrees",
                         most - least);
    return SL_OK;
}

/* Those of the default angles that the sinogram lacks. Returns the new count. */
static int add_candidates(double *degrees, int count, int side) {
    const int acquired = count;
    for (int j = 0; j < side && count < SL_MAX_ANGLES; j++) {
        const double angle = 180.0 * j / side;
        bool is_new = true;
        for (int i = 0; i < acquired; i++)
            is_new &= fabs(remainder(angle - degrees[i], 180)) >= 90.0 / side;
        if (is_new)
            degrees[count++] = angle;
    }
    return count;
}

sl_status sl_ct_resolve_beam(const sl_request *r, const sl_protocol *p, sl_beam *beam) {
    const sl_settings *s = r->settings;
    const sl_scan *scan = r->scan;
    const bool measured = sl_is_prospective(p);
    const int side = SL_MAX(p->geometry.image.height, p->geometry.image.width),
              bins = measured ? scan->data.height : SL_OR(s->bins, side);
    const double offset = *s->center_offset ? sl_number(s->center_offset) : 0;
    double *degrees = NULL;
    int count = 0;
    if (!(fabs(offset) <= fmin(bins, SL_MAX_SIDE / 2.0) / 2))
        SL_WRONG_SETTING(r, "--center-offset takes a number of bins within %g of 0, not \"%s\"",
                         fmin(bins, SL_MAX_SIDE / 2.0) / 2, s->center_offset);
    if (measured && !*s->angles)
        SL_WRONG_SETTING(
            r,
            "a sinogram needs --angles: a list or file of degrees, or %d if they are even over 180",
            scan->data.width);
    SL_TRY(list_angles(r, side, side, &degrees, &count));
    SL_TRY(measured ? check_sinogram(r, degrees, count) : SL_OK);
    if (p->task == SL_TASK_NEXT && !memchr(scan->filled, false, count))
        count = add_candidates(degrees, count, side);
    *beam = (sl_beam){degrees, count, bins, offset, measured, .has_ramp = true};
    return SL_OK;
}
