/* Each convolution goes to Winograd's method where that is faster, and to oneDNN otherwise. */
#include "backend/cpu/direct.h"
#include "core/resident.h"

#include <stdlib.h>

/* What oneDNN may compile and keep for one convolution. */
enum { KERNEL_BYTES = 1 << 20 };

struct sl_conv {
    sl_shape out;
    sl_direct *direct;
    sl_winograd passes[2]; /* forward, then backward */
};

/* Winograd's weights take four times the memory, so a wide layer needs the pixels to repay reading
 * them. The batch plays no part, or splitting it would change the rounding. */
static bool suits_winograd(const sl_conv_shape *s) {
    return s->kernel == 3 && s->stride == 1 && s->pad_before == 1 && s->pad_after == 1 &&
           (size_t)s->in.channels * s->out.channels <= 16 * (sl_pixels(s->in) + 1024);
}

static sl_winograd pass_of(const sl_conv_shape *s, bool backward) {
    return backward ? (sl_winograd){s->out, s->in} : (sl_winograd){s->in, s->out};
}

static size_t conv_bytes(sl_backend *backend, const sl_conv_shape *s) {
    size_t floats = 0;
    for (int back = 0; back <= s->gradient; back++) {
        const sl_winograd pass = pass_of(s, back);
        floats += suits_winograd(s)
                      ? ((sl_cpu *)backend)->winograd_weights(&pass)
                      : (size_t)s->in.channels * s->out.channels * s->kernel * s->kernel;
    }
    return sizeof(float) * floats;
}

static void conv_destroy(void *thing) {
    sl_conv *conv = thing;
    if (conv->direct)
        sl_direct_destroy(conv->direct);
    free(conv->passes[0].weights);
    free(conv->passes[1].weights);
    free(conv);
}

static sl_conv *conv_create(sl_backend *backend, const sl_conv_shape *shape,
                            const float *host_weights) {
    sl_cpu *cpu = (sl_cpu *)backend;
    sl_conv *conv = calloc(1, sizeof *conv);
    if (!conv) {
        sl_fail(backend->error, SL_NO_MEMORY, "out of memory");
        return NULL;
    }
    conv->out = shape->out;
    if (!suits_winograd(shape) &&
        sl_resident_claim(backend->error, conv_bytes(backend, shape) + KERNEL_BYTES) == SL_OK)
        conv->direct = sl_direct_create(backend, shape, host_weights);
    for (int back = 0; suits_winograd(shape) && back <= shape->gradient; back++) {
        sl_winograd *pass = &conv->passes[back];
        *pass = pass_of(shape, back);
        pass->weights = SL_DO(backend, allocate, sizeof(float) * cpu->winograd_weights(pass));
        if (pass->weights && sl_cpu_reserve(cpu, cpu->winograd_scratch(cpu, pass)))
            cpu->winograd_transform(pass, host_weights, back);
    }
    if (backend->error->status == SL_OK)
        return conv;
    conv_destroy(conv);
    return NULL;
}

static void conv_forward(sl_backend *backend, sl_conv *conv, void *y, const void *x,
                         const sl_epilogue *e) {
    const sl_cpu *cpu = (sl_cpu *)backend;
    if (conv->direct)
        sl_direct_forward(backend, conv->direct, y, x);
    else
        cpu->winograd(cpu, &conv->passes[0], y, x, e, NULL, NULL);
    SL_DO(backend, epilogue, y, conv->out,
          conv->direct ? e : &(sl_epilogue){.statistics = e->statistics});
}

static void conv_modulate(sl_backend *backend, sl_conv *conv, void *to, void *y, const void *x,
                          const sl_epilogue *e, const sl_modulation *m) {
    const sl_cpu *cpu = (sl_cpu *)backend;
    if (conv->direct || e->statistics) {
        conv_forward(backend, conv, y, x, e);
        SL_DO(backend, modulate_forward, to, y, m);
    } else {
        cpu->winograd(cpu, &conv->passes[0], y, x, e, to, m);
    }
}

static void conv_backward(sl_backend *backend, sl_conv *conv, void *dx, const void *dy) {
    const sl_cpu *cpu = (sl_cpu *)backend;
    if (conv->direct)
        sl_direct_backward(backend, conv->direct, dx, dy);
    else
        cpu->winograd(cpu, &conv->passes[1], dx, dy, &(sl_epilogue){0}, NULL, NULL);
}

void sl_cpu_fill_conv(sl_operations *table) {
    table->conv_create = conv_create;
    table->conv_bytes = conv_bytes;
    table->conv_destroy = conv_destroy;
    table->conv_forward = conv_forward;
    table->conv_modulate = conv_modulate;
    table->conv_backward = conv_backward;
}
