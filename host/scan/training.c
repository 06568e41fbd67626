#include "scan/training.h"

/* Floats: 4 GB. */
static const size_t MAX_VALUES = (size_t)1 << 30;

/* With no place to put them, it only counts them. */
static sl_status read_file(sl_error *error, const char *path, sl_to_prior convert,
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
            SL_TRY(convert(error, images + (*count + slice) * sl_size(image),
                           (sl_slice){data, volume.is_kspace, path}, prior));
    }
    *count += volume.slices;
    return SL_OK;
}

sl_status sl_training_load(sl_pool *pool, const char *path, sl_shape image, const sl_prior *prior,
                           sl_to_prior convert, sl_training_set *training) {
    const char **paths = NULL;
    int files = 0;
    size_t count = 0, done = 0;
    SL_TRY(sl_volume_paths(pool, path, &paths, &files));
    for (int i = 0; i < files; i++)
        SL_TRY(read_file(pool->error, paths[i], convert, prior, image, NULL, &count));
    if (count < 2 || count > MAX_VALUES / sl_size(image))
        SL_REFUSE(pool->error, SL_BAD_INPUT,
                  "%s has %zu training images; from 2 to %zu of this size are allowed", path, count,
                  MAX_VALUES / sl_size(image));
    float *images = SL_NEW(pool, float, count *sl_size(image));
    for (int i = 0; images && i < files; i++)
        SL_TRY(read_file(pool->error, paths[i], convert, prior, image, images, &done));
    training->images = images;
    training->count = (int)count;
    return pool->error->status;
}
