#include "study/library.h"

#include "core/statistics.h"
#include "study/scanner.h"

/* Floats: 4 GB. */
static const size_t MAX_VALUES = (size_t)1 << 30;

/* Our coil maps carry the smooth phase, so an MRI image is near its magnitude. */
sl_status sl_library_image(sl_error *error, float *to, sl_coils data, bool is_kspace,
                           const sl_protocol *protocol, const sl_prior *prior) {
    if (protocol->operator_kind != SL_MRI) {
        if (is_kspace)
            SL_REFUSE(error, SL_BAD_INPUT,
                      "CT and rows need real training images, but %s has k-space", protocol->train);
        sl_image_for_prior(to, data, prior, &(bool){false});
        return SL_OK;
    }
    SL_SCOPED_POOL(pool, error);
    const size_t pixels = sl_coil_size(data);
    float *magnitude =
        is_kspace ? sl_root_sum_of_squares(&pool, data) : SL_NEW(&pool, float, pixels);
    SL_TRY(error->status);
    for (size_t i = 0; i < pixels; i++)
        to[2 * i] = magnitude[i] = is_kspace ? magnitude[i] : cabsf(data.values[i]);
    const double level = sl_quantile(magnitude, pixels, 0.99) / prior->signal_level;
    for (size_t i = 0; level > 0 && i < pixels; i++)
        to[2 * i] = (float)(to[2 * i] / level);
    return SL_OK;
}

/* With no place to put them, it only counts them. */
static sl_status read_file(sl_error *error, const char *path, const sl_protocol *protocol,
                           const sl_prior *prior, sl_shape image, float *images, size_t *count) {
    SL_SCOPED_POOL(pool, error);
    sl_volume volume;
    SL_TRY(sl_volume_open(&pool, path, SL_UNSET, "", &volume));
    for (int slice = 0; slice < (images ? volume.slices : 1); slice++) {
        SL_SCOPED_POOL(one, error);
        sl_coils data;
        SL_TRY(sl_volume_read(&one, &volume, slice, &data));
        if (data.height != image.height || data.width != image.width)
            SL_REFUSE(error, SL_BAD_INPUT,
                      "the training images in %s are %d x %d, but the scan is %d x %d", path,
                      data.height, data.width, image.height, image.width);
        if (images)
            SL_TRY(sl_library_image(error, images + (*count + slice) * sl_size(image), data,
                                    volume.is_kspace, protocol, prior));
    }
    *count += volume.slices;
    return SL_OK;
}

sl_status sl_library_load(sl_pool *pool, const sl_protocol *protocol, const sl_prior *prior,
                          sl_shape image, sl_library *library) {
    const char **paths = NULL;
    int files = 0;
    size_t count = 0, done = 0;
    SL_TRY(sl_volume_paths(pool, protocol->train, &paths, &files));
    for (int i = 0; i < files; i++)
        SL_TRY(read_file(pool->error, paths[i], protocol, prior, image, NULL, &count));
    if (count < 2 || count > MAX_VALUES / sl_size(image))
        SL_REFUSE(pool->error, SL_BAD_INPUT,
                  "%s has %zu training images; from 2 to %zu of this size are allowed",
                  protocol->train, count, MAX_VALUES / sl_size(image));
    float *images = SL_NEW(pool, float, count *sl_size(image));
    for (int i = 0; images && i < files; i++)
        SL_TRY(read_file(pool->error, paths[i], protocol, prior, image, images, &done));
    *library = protocol->library;
    library->images = images;
    library->count = (int)count;
    return pool->error->status;
}
