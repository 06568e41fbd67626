/* sl_whole_volume: one task on every slice of a file, gathered into one result. */
#include "study/record.h"

#include <string.h>

typedef struct {
    sl_scan_task task;
    const sl_prior *prior;
    const char *path;
} request;

static void gather(sl_result *whole, const sl_result *part, int slice, int slices) {
    for (int i = 0; i < part->array_count; i++) {
        const sl_result_entry *array = &part->arrays[i];
        const size_t pixels = array->shape[0] * array->shape[1];
        if (i == whole->array_count)
            sl_result_add_array(whole,
                                (sl_result_entry){array->name,
                                                  SL_NEW(&whole->pool, float, slices *pixels),
                                                  {slices, array->shape[0], array->shape[1]},
                                                  3});
        const sl_result_entry *all = &whole->arrays[i];
        if (all->shape[1] * all->shape[2] != pixels)
            sl_fail(whole->pool.error, SL_BAD_INPUT, "slice %d differs from the others in size",
                    slice);
        if (whole->pool.error->status == SL_OK)
            memcpy((float *)all->values + slice * pixels, array->values, sizeof(float) * pixels);
    }
    json_array_append(json_object_get(whole->record, "slices"), part->record);
    unsigned char *figure =
        slice == slices / 2 ? sl_alloc(&whole->pool, part->figure.size, 1) : NULL;
    if (figure)
        whole->figure =
            (sl_bytes){memcpy(figure, part->figure.data, part->figure.size), part->figure.size};
}

static sl_status do_slices(sl_context *many, const request *r, const sl_volume *volume,
                           sl_hash hash, sl_result *whole) {
    sl_error *error = whole->pool.error;
    for (int slice = 0; slice < volume->slices; slice++) {
        sl_scan *scan = NULL;
        sl_result *part = NULL;
        many->settings.slice = slice;
        SL_TRY(sl_progress(&whole->monitor, error, "slices", slice, volume->slices));
        SL_TRY(sl_scan_read(error, volume, hash, &many->settings, &scan));
        if (r->task(many, r->prior, scan, &part) == SL_OK)
            gather(whole, part, slice, volume->slices);
        else
            sl_fail(error, many->error.status, "slice %d: %s", slice, many->error.message);
        sl_result_free(part);
        sl_scan_free(scan);
    }
    return sl_progress(&whole->monitor, error, "slices", volume->slices, volume->slices);
}

static sl_status work(sl_context *context, const void *inputs, sl_result *whole) {
    SL_SCOPED_POOL(pool, &context->error);
    const request *r = inputs;
    const sl_settings *s = &context->settings;
    const double start = sl_now();
    sl_volume volume;
    sl_hash hash;
    if (r->task != sl_run && r->task != sl_recon)
        SL_REFUSE(pool.error, SL_BAD_SETTING, "only run and recon take a whole volume");
    SL_TRY(sl_volume_open(&pool, r->path, s->kind, s->axes, &volume));
    SL_TRY(sl_file_sha256(pool.error, volume.data_path, &hash));
    sl_context *many = sl_context_for_many(&pool, context, r->prior, NULL);
    SL_TRY(pool.error->status);
    many->monitor = (sl_monitor){.warning = whole->monitor.warning, whole->monitor.warning_user};
    sl_result_stamp(whole, many->backend);
    sl_result_set(whole, "slices", json_array());
    SL_TRY(do_slices(many, r, &volume, hash, whole));

    size_t shape[4];
    const float *reference = sl_result_array(whole, "reference", shape),
                *images = sl_result_array(whole, "recon", shape);
    if (reference)
        sl_result_set(whole, "metrics",
                      sl_metrics_record(
                          sl_compare_images(reference, images,
                                            (sl_shape){(int)shape[0], (int)shape[1], (int)shape[2]},
                                            s->convention == SL_CONVENTION_FASTMRI)));
    sl_result_set(whole, "seconds", json_pack("{sf}", "total", sl_now() - start));
    const char *slash = strrchr(volume.data_path, '/'),
               *name = slash ? slash + 1 : volume.data_path;
    whole->source = sl_format(&whole->pool, "%s", volume.data_path);
    whole->volume.name = sl_format(&whole->pool, "%.*s.h5", (int)(strrchr(name, '.') - name), name);
    return sl_fastmri_encode(&whole->pool, images, shape, &whole->volume.bytes);
}

sl_status sl_whole_volume(sl_context *context, sl_scan_task task, const sl_prior *prior,
                          const char *path, sl_result **result) {
    return sl_result_make(context, work, &(request){task, prior, path}, result);
}
