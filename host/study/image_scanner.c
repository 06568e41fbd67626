#include "operator/rows.h"
#include "study/scanner.h"

typedef struct {
    sl_scanner base;
    sl_shape shape;
    sl_beam beam;         /* no angles for rows */
    float *truth, *noise; /* on the device; the noise is that of every line */
} image_scanner;

sl_units sl_image_for_prior(float *to, sl_coils image, const sl_prior *prior, bool *guessed) {
    const size_t pixels = sl_coil_size(image);
    double black = INFINITY, white = -INFINITY;
    bool whole = true;
    for (size_t i = 0; i < pixels; i++) {
        const double value = crealf(image.values[i]);
        black = fmin(black, value);
        white = fmax(white, value);
        whole &= value == floor(value);
    }
    *guessed = black < 0 || white > (whole ? 255 : 1);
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

/* Both operators keep a line's measurements together. */
static sl_status measure(sl_scanner *scanner, const sl_lines *lines, float *y) {
    const image_scanner *s = (image_scanner *)scanner;
    sl_operator *op = scanner->op;
    op->select(op, lines->order, lines->count);
    op->forward(op, y, s->truth, 1);
    for (int i = 0; scanner->noise > 0 && i < lines->count; i++) {
        const size_t at = lines->order[i] * op->block;
        SL_DO(op->backend, combine, y + at, op->block, SL_SUM({1, y + at}, {1, s->noise + at}));
    }
    return op->backend->error->status;
}

static sl_status copy_operator(const sl_scanner *scanner, sl_pool *pool, sl_backend *backend,
                               sl_operator **op) {
    const image_scanner *s = (const image_scanner *)scanner;
    return s->beam.count ? sl_ct_create(pool, backend, s->shape, s->beam, op)
                         : sl_rows_create(pool, backend, s->shape, op);
}

static sl_status show(const sl_scanner *s, const sl_lines *lines, float *picture,
                      const float *image, bool loose) {
    for (size_t i = 0; i < sl_pixels(s->op->image); i++)
        picture[i] = (float)(s->units.offset + s->units.scale * image[i * s->op->image.channels]);
    return SL_OK;
}

sl_status sl_image_scanner(sl_pool *pool, sl_backend *backend, const sl_prior *prior,
                           const sl_scan *scan, const sl_protocol *p, const sl_monitor *monitor,
                           sl_scanner **scanner) {
    const sl_shape shape = {1, scan->data.height, scan->data.width, prior->channels};
    image_scanner *s = SL_NEW(pool, image_scanner, 1);
    float *truth = SL_NEW(pool, float, sl_size(shape));
    double *degrees = SL_NEW(pool, double, p->beam.count);
    bool guessed = false;
    SL_TRY(pool->error->status);
    for (int j = 0; j < p->beam.count; j++)
        degrees[j] = p->beam.degrees[j];
    const sl_units units = sl_image_for_prior(truth, scan->data, prior, &guessed);
    *s =
        (image_scanner){{NULL, units, p->simulation.noise, .measure = measure, copy_operator, show},
                        shape,
                        {degrees, p->beam.count, p->beam.bins}};
    SL_TRY(copy_operator(&s->base, pool, backend, &s->base.op));
    const size_t count = s->base.op->candidates * s->base.op->block;
    if (prior->height && (prior->height != shape.height || prior->width != shape.width))
        sl_warn(monitor,
                "the prior knows images of %d x %d, and this one is %d x %d: give a --prior that "
                "suits it",
                prior->height, prior->width, shape.height, shape.width);
    if (guessed)
        sl_warn(monitor, "the image is neither in [0, 1] nor bytes, so its own least and largest "
                         "values serve as black and white");
    s->truth = sl_to_device(pool, backend, truth, sl_size(shape), sizeof *truth);
    s->noise = SL_DEVICE_NEW(pool, backend, float, count);
    SL_TRY(pool->error->status);
    SL_DO(backend, combine, s->noise, count, (sl_sum){0});
    SL_DO(backend, add_noise, s->noise, 1, count, (float)s->base.noise,
          (sl_noise){p->seed, SL_STREAM_SIMULATION});
    *scanner = &s->base;
    return pool->error->status;
}
