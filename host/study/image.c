/* sl_scan_image: a whole scan as one image, to look at or to train on. */
#include "operator/calibration.h"
#include "operator/espirit.h"
#include "study/describe.h"
#include "study/result.h"

enum { MAPS_CENTRE = 24 };

static sl_status make_image(sl_context *context, const void *input, sl_result *result) {
    SL_SCOPED_POOL(pool, &context->error);
    const sl_scan *scan = input;
    if (scan->missing_lines)
        SL_REFUSE(pool.error, SL_BAD_INPUT, "%s is undersampled, so it has no whole image",
                  scan->path);
    sl_coils image = sl_coils_centre(&pool, scan->data, scan->data.height, scan->data.width), maps;
    SL_TRY(pool.error->status);
    if (scan->is_kspace) {
        SL_TRY(sl_espirit(&pool, image, image.height, SL_MIN(MAPS_CENTRE, image.width), 0, &maps,
                          &(double){0}));
        SL_TRY(sl_fourier(pool.error, image, true));
        image = (sl_coils){sl_combine_coils(&pool, image, maps), 1, image.height, image.width};
    }
    image = sl_coils_resized(&result->pool, image, scan->encoding.height, scan->encoding.width);
    SL_TRY(pool.error->status);
    const size_t channels = scan->is_kspace || scan->is_complex ? 2 : 1;
    float *values = (float *)image.values;
    for (size_t i = 0; channels == 1 && i < sl_coil_size(image); i++)
        values[i] = values[2 * i];
    sl_result_add_array(
        result, (sl_result_entry){"image", values, {image.height, image.width, channels}, 3});
    sl_result_set(result, "input", sl_scan_record(scan));
    return pool.error->status;
}

sl_status sl_scan_image(sl_context *context, const sl_scan *scan, sl_result **result) {
    return sl_result_make(context, make_image, scan, result);
}
