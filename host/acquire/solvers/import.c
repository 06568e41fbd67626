/* `import:DIR`: another method's picture, from DIR/NAME.h5 as fastMRI's evaluator would read it. */
#include "acquire/solver.h"
#include "io/predictions.h"

#include <string.h>

typedef struct {
    int slice;
} settings;

static sl_status resolve(const sl_request *r, const sl_defaults *d, sl_protocol *p) {
    const sl_scan *scan = r->scan;
    const sl_shape picture = p->geometry.picture;
    const char *name = basename(scan->path), *dot = strrchr(name, '.');
    settings *own = SL_NEW(r->pool, settings, 1);
    size_t shape[3];
    if (!dot)
        SL_WRONG_SETTING(r, "--solver import needs a file, by whose name it finds the prediction");
    p->solver_file = sl_format(r->pool, "%s/%.*s.h5", p->solver_path, (int)(dot - name), name);
    SL_TRY(r->pool->error->status);
    SL_TRY(sl_predictions_shape(r->pool->error, p->solver_file, shape));
    const int height = p->convention == SL_CONVENTION_FASTMRI
                           ? SL_MIN(picture.height, picture.width)
                           : picture.height;
    if (shape[0] != (size_t)scan->slices || shape[1] < (size_t)height ||
        shape[2] < (size_t)picture.width)
        SL_UNFIT_INPUT(r, "%s holds %zu slices of %zu x %zu, but %s is scored on %d of %d x %d",
                       p->solver_file, shape[0], shape[1], shape[2], scan->path, scan->slices,
                       height, picture.width);
    own->slice = scan->slice;
    p->solver_settings = own;
    p->has_noise_floor = false; /* a method that was fitted to the target has its own */
    return SL_OK;
}

static float *picture(sl_pool *pool, const sl_protocol *p, const sl_calibration *c,
                      const sl_measurements *m) {
    const settings *own = p->solver_settings;
    return sl_predicted_picture(pool, p->solver_file, own->slice, p->geometry.picture);
}

const sl_solver SL_IMPORT_SOLVER = {"import", resolve, .picture = picture, .reads_folder = true};
