#include "modality/image.h"

#include <string.h>

sl_status sl_image_resolve(const sl_request *r, sl_protocol *p, sl_image_settings *own,
                           int candidates, int points) {
    if (r->scan->is_kspace || r->scan->is_complex)
        SL_UNFIT_INPUT(r,
                       "--operator %s is simulated from a real image, but %s is complex or k-space",
                       p->modality->name, r->scan->path);
    if (r->prior->channels > 2)
        SL_UNFIT_INPUT(r, "--operator %s needs a prior with 1 or 2 channels, but %s has %d",
                       p->modality->name, r->prior->folder, r->prior->channels);
    own->noise = SL_OR(r->settings->noise, 0);
    p->own = own;
    p->simulates_noise = own->noise > 0;
    p->geometry.candidates = p->geometry.end = candidates;
    p->geometry.points = points;
    p->geometry.line_size = (size_t)points * r->prior->channels;
    return SL_OK;
}

sl_defaults sl_image_defaults(const sl_request *r, const sl_protocol *p, double budget,
                              sl_defaults d) {
    d.budget = sl_whole_part(budget * p->geometry.candidates);
    d.least_budget = 1;
    d.selection = SL_TUNED.image_selection;
    if (p->preset == SL_PRESET_PAPER)
        d.counts = SL_TUNED.image_paper_counts;
    /* A prior of one channel knows images in [-1, 1]. */
    d.cloud_sampler.solve.clip = d.final_sampler.solve.clip = r->prior->channels == 1 ? 1 : 0;
    return d;
}

void sl_image_record(const sl_protocol *p, json_t *settings) {
    json_object_set_new(settings, "noise", json_real(((const sl_image_settings *)p->own)->noise));
}

/* Black to white is [-1, 1] for a prior of one channel; a complex prior takes white at its signal
 * level. `guessed` says that the range was neither [0, 1] nor bytes, so that the image's own
 * extremes served. */
static sl_units to_prior(float *to, sl_coils image, const sl_prior *prior, bool *guessed) {
    const size_t pixels = sl_coil_size(image);
    double black = INFINITY, white = -INFINITY;
    bool integers = true;
    for (size_t i = 0; i < pixels; i++) {
        const double value = crealf(image.values[i]);
        black = fmin(black, value);
        white = fmax(white, value);
        integers &= value == floor(value);
    }
    *guessed = black < 0 || white > (integers ? 255 : 1);
    if (!*guessed || black == white) {
        white = *guessed ? white : white > 1 ? 255 : 1;
        black = 0;
    }
    const sl_units units = prior->channels == 1
                               ? (sl_units){(white - black) / 2, (white + black) / 2}
                               : (sl_units){(white - black) / prior->signal_level, black};
    for (size_t i = 0; i < pixels; i++)
        to[i * prior->channels] = (float)((crealf(image.values[i]) - units.offset) / units.scale);
    return units;
}

sl_status sl_image_for_training(sl_error *error, float *to, sl_slice slice, const sl_prior *prior) {
    if (slice.is_kspace)
        SL_REFUSE(error, SL_BAD_INPUT,
                  "this operator needs real training images, but %s has k-space", slice.path);
    to_prior(to, slice.data, prior, &(bool){false});
    return SL_OK;
}

typedef struct {
    sl_scanner base;
    sl_coils image;
    const float *lines; /* [candidates, line_size] */
    size_t line_size;
} image_scanner;

static sl_readout read_line(const sl_scanner *scanner, sl_pool *pool, int line) {
    const image_scanner *s = (const image_scanner *)scanner;
    return (sl_readout){s->lines + line * s->line_size};
}

static float *reference(const sl_scanner *scanner, sl_pool *pool, const sl_geometry *g) {
    float *picture = SL_NEW(pool, float, sl_pixels(g->image));
    for (size_t i = 0; picture && i < sl_pixels(g->image); i++)
        picture[i] = crealf(((const image_scanner *)scanner)->image.values[i]);
    return picture;
}

/* Every line of the truth, with its noise, in host memory. NULL on failure. */
static const float *simulate(const sl_setup *setup, const float *truth) {
    SL_SCOPED_POOL(scratch, setup->pool->error);
    const sl_protocol *p = setup->protocol;
    const sl_image_settings *own = p->own;
    const size_t count = p->geometry.candidates * p->geometry.line_size;
    sl_backend *be = setup->backend;
    sl_operator *op = NULL;
    int *all = SL_NEW(&scratch, int, p->geometry.candidates);
    const float *x = sl_to_device(&scratch, be, truth, sl_size(p->geometry.image), sizeof *x);
    float *y = SL_DEVICE_NEW(&scratch, be, float, count),
          *noise = SL_DEVICE_NEW(&scratch, be, float, count);
    if (!noise || own->make_operator(&scratch, be, p, &op) != SL_OK)
        return NULL;
    for (int j = 0; j < op->candidates; j++)
        all[j] = j;
    op->select(op, all, op->candidates);
    op->forward(op, y, x, 1);
    SL_DO(be, combine, noise, count, (sl_sum){0});
    SL_DO(be, add_noise, noise, 1, count, (float)own->noise,
          (sl_noise){p->seed, SL_STREAM_SIMULATION});
    SL_DO(be, combine, y, count, SL_SUM({1, y}, {1, noise}));
    return sl_to_host(setup->pool, be, y, count, sizeof *y);
}

sl_status sl_image_scanner(const sl_setup *setup, const sl_scan *scan, sl_scanner **scanner) {
    SL_SCOPED_POOL(scratch, setup->pool->error);
    const sl_protocol *p = setup->protocol;
    const sl_prior *prior = setup->prior;
    const sl_shape shape = p->geometry.image;
    image_scanner *s = SL_NEW(setup->pool, image_scanner, 1);
    float *truth = SL_NEW(&scratch, float, sl_size(shape));
    bool guessed = false;
    SL_TRY(scratch.error->status);
    const sl_prescan prescan = {scan->path, to_prior(truth, scan->data, prior, &guessed),
                                ((const sl_image_settings *)p->own)->noise};
    if (prior->height && (prior->height != shape.height || prior->width != shape.width))
        sl_warn(setup->monitor,
                "the prior knows images of %d x %d, and this one is %d x %d: give a --prior that "
                "suits it",
                prior->height, prior->width, shape.height, shape.width);
    if (guessed)
        sl_warn(setup->monitor,
                "the image is neither in [0, 1] nor bytes, so its own least and largest "
                "values serve as black and white");
    *s = (image_scanner){
        {prescan, read_line, reference}, scan->data, simulate(setup, truth), p->geometry.line_size};
    *scanner = &s->base;
    return scratch.error->status;
}

static sl_status upload(const sl_calibration *c, const sl_measurements *m, float *y) {
    sl_operator *op = c->op;
    SL_SCOPED_POOL(host, op->backend->error);
    float *all = SL_NEW(&host, float, op->candidates * op->block);
    SL_TRY(host.error->status);
    for (const int *j = m->lines.order; j < m->lines.order + m->lines.count; j++)
        memcpy(all + *j * op->block, m->readouts[*j].values, sizeof *all * op->block);
    op->select(op, m->lines.order, m->lines.count);
    SL_DO(op->backend, upload, y, all, sizeof *all * op->candidates * op->block);
    return host.error->status;
}

static sl_status copy_operator(const sl_calibration *c, sl_pool *pool, const sl_protocol *p,
                               sl_operator **op) {
    return ((const sl_image_settings *)p->own)->make_operator(pool, c->op->backend, p, op);
}

static float *show(const sl_calibration *c, sl_pool *pool, const sl_measurements *m,
                   const float *image, bool loose) {
    const sl_shape s = c->op->image;
    float *picture = sl_to_host(pool, c->op->backend, image, sl_size(s), sizeof *image);
    for (size_t i = 0; picture && i < sl_pixels(s); i++)
        picture[i] = (float)(c->units.offset + c->units.scale * picture[i * s.channels]);
    return picture;
}

sl_status sl_image_calibrate(const sl_setup *setup, const sl_prescan *prescan,
                             const sl_measurements *m, sl_calibration **calibration) {
    const sl_image_settings *own = setup->protocol->own;
    sl_calibration *c = *calibration = SL_NEW(setup->pool, sl_calibration, 1);
    SL_TRY(setup->pool->error->status);
    *c = (sl_calibration){NULL, prescan->units, prescan->noise, .upload = upload, copy_operator,
                          show};
    return own->make_operator(setup->pool, setup->backend, setup->protocol, &c->op);
}
