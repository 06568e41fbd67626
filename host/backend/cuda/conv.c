/* Convolutions and their data gradient: cuDNN, then our own kernel for the epilogue. */
#include "backend/cuda/memory.h"
#include "backend/cuda/plans.h"

#include <stdlib.h>

enum { FORWARD, BACKWARD };
enum { IN, OUT };

struct sl_conv {
    sl_conv_shape shape;
    sl_conv_shape part; /* what one call to cuDNN takes */
    sl_backend *backend;
    void *weights;
    void *padded[2]; /* the input and the output with their extra zeros, where they have any */
    const sl_dnn_pass *passes[2];
    sl_dnn_binding bindings[2];
};

static sl_shape own_shape(const sl_conv *conv, int side) {
    return side == IN ? conv->shape.in : conv->shape.out;
}

static sl_shape padded_shape(const sl_conv *conv, int side) {
    sl_shape shape = side == IN ? conv->part.in : conv->part.out;
    shape.batch = conv->shape.in.batch;
    return shape;
}

static size_t padded_bytes(const sl_conv *conv, int side) {
    const size_t bytes = sl_shape_bytes(padded_shape(conv, side));
    return bytes == sl_shape_bytes(own_shape(conv, side)) ? 0 : bytes;
}

static size_t weight_bytes(const sl_conv_shape *s) {
    return sl_type_bytes(s->in.type) * s->out.channels * s->kernel * s->kernel * s->in.channels;
}

static size_t conv_bytes(sl_backend *backend, const sl_conv_shape *shape) {
    const sl_conv conv = {*shape, sl_dnn_shape(*shape)};
    return weight_bytes(&conv.part) + padded_bytes(&conv, IN) + padded_bytes(&conv, OUT);
}

static void conv_destroy(void *thing) {
    sl_conv *conv = thing;
    SL_ON_CARD_OF(conv->backend);
    sl_cuda_free(conv->backend, conv->weights); /* first, since it waits for the convolutions */
    for (int i = 0; i < 2; i++) {
        sl_cuda_free(conv->backend, conv->padded[i]);
        sl_dnn_unbind(&conv->bindings[i]);
    }
    free(conv);
}

/* The device rounds them and pads their channels. */
static void upload_weights(sl_backend *backend, const sl_conv *conv, const float *host) {
    const int taps = conv->shape.kernel * conv->shape.kernel;
    const sl_shape given = {1, conv->shape.out.channels, taps, conv->shape.in.channels,
                            conv->shape.in.type};
    const sl_shape wanted = {1, conv->part.out.channels, taps, conv->part.in.channels, given.type};
    const size_t bytes = sizeof(float) * sl_size(given);
    char *staged = given.type == SL_F32 ? conv->weights
                                        : SL_DO(backend, allocate, bytes + sl_shape_bytes(given));
    if (staged)
        SL_DO(backend, upload, staged, host, bytes);
    if (!staged || given.type == SL_F32)
        return;
    SL_DO(backend, combine, staged + bytes, sl_size(given), SL_SUM_AS(given.type, {1, staged}));
    SL_LAUNCH(backend, window, conv->weights, wanted, staged + bytes, given);
    SL_DO(backend, release, staged);
}

static sl_conv *conv_create(sl_backend *backend, const sl_conv_shape *shape,
                            const float *host_weights) {
    sl_conv *conv = calloc(1, sizeof *conv);
    if (!conv) {
        sl_fail(backend->error, SL_NO_MEMORY, "out of memory");
        return NULL;
    }
    *conv = (sl_conv){*shape, sl_dnn_shape(*shape), backend};
    conv->weights = SL_DO(backend, allocate, weight_bytes(&conv->part));
    if (conv->weights)
        upload_weights(backend, conv, host_weights);
    for (int side = IN; side <= OUT; side++)
        if (padded_bytes(conv, side))
            conv->padded[side] = SL_DO(backend, allocate, padded_bytes(conv, side));
    for (int direction = FORWARD; direction <= shape->gradient && !backend->error->status;
         direction++)
        conv->passes[direction] =
            sl_cuda_find_plan((sl_cuda *)backend, &conv->part, direction, conv->weights);
    if (backend->error->status == SL_OK)
        return conv;
    conv_destroy(conv);
    return NULL;
}

static void execute(sl_backend *backend, sl_conv *conv, int direction, void *to, const void *from) {
    SL_ON_CARD_OF(backend);
    const sl_cuda *cuda = (sl_cuda *)backend;
    const int source = direction == FORWARD ? IN : OUT, target = !source;
    char *sides[2];
    sides[source] = conv->padded[source] ? conv->padded[source] : (void *)from;
    sides[target] = conv->padded[target] ? conv->padded[target] : to;
    if (conv->padded[source])
        SL_LAUNCH(backend, window, sides[source], padded_shape(conv, source), from,
                  own_shape(conv, source));
    for (int n = 0; n < conv->shape.in.batch / conv->part.in.batch; n++) {
        void *const tensors[] = {[SL_DNN_X] = sides[IN] + n * sl_shape_bytes(conv->part.in),
                                 [SL_DNN_W] = conv->weights,
                                 [SL_DNN_Y] = sides[OUT] + n * sl_shape_bytes(conv->part.out)};
        sl_cuda_check_conv(backend, &conv->part,
                           sl_dnn_execute(conv->passes[direction], &conv->bindings[direction],
                                          cuda->cudnn, tensors, cuda->conv_workspace),
                           "run");
    }
    if (conv->padded[target])
        SL_LAUNCH(backend, window, to, own_shape(conv, target), sides[target],
                  padded_shape(conv, target));
}

static void conv_forward(sl_backend *backend, sl_conv *conv, void *y, const void *x,
                         const sl_epilogue *e) {
    execute(backend, conv, FORWARD, y, x);
    SL_DO(backend, epilogue, y, conv->shape.out, e);
}

static void conv_modulate(sl_backend *backend, sl_conv *conv, void *to, void *y, const void *x,
                          const sl_epilogue *e, const sl_modulation *m) {
    execute(backend, conv, FORWARD, y, x);
    if (sl_epilogue_adds(e) && !e->statistics) {
        SL_LAUNCH(backend, epilogue_modulate, to, y, e, m);
        return;
    }
    SL_DO(backend, epilogue, y, conv->shape.out, e);
    SL_DO(backend, modulate_forward, to, y, m);
}

static void conv_backward(sl_backend *backend, sl_conv *conv, void *dx, const void *dy) {
    execute(backend, conv, BACKWARD, dx, dy);
}

void sl_cuda_fill_conv(sl_operations *table) {
    table->conv_create = conv_create;
    table->conv_bytes = conv_bytes;
    table->conv_destroy = conv_destroy;
    table->conv_forward = conv_forward;
    table->conv_modulate = conv_modulate;
    table->conv_backward = conv_backward;
}
