/* EDM's SongUNet, in its filter, bilinear-square and gated variants.
 *
 * Forks differ in their default arguments, so the levels, blocks, widths, attention and gates are
 * read from the tensors' names and shapes, not from config.json.
 */
#include "prior/prior.h"

#include <math.h>
#include <string.h>

static const float HALF_ROOT = 0.70710678118654752f;

typedef enum { KEEP, DOWN, UP } resizing;

static int norm(sl_builder *b, int x, const char *layer, bool silu) {
    return sl_add_norm(b, x, layer, SL_MIN(32, sl_shape_of(b, x).channels / 4), 1e-6f, silu);
}

/* The layer's gate, or NULL if it has none. */
static const float *take_gate(sl_builder *b, const char *name, int x, sl_conv_layer layer) {
    if (!sl_tensors_find(b->tensors, SL_NAME(b, "%s.gate_weight", name)))
        return NULL;
    const int in = sl_shape_of(b, x).channels;
    const sl_tensor *gate = sl_take(b, name, "gate_weight", layer.out, in);
    if (gate && gate->count != (size_t)layer.out * in * layer.kernel * layer.kernel)
        sl_fail(b->pool->error, SL_BAD_INPUT, "%s: the gate of %s differs from its weight in shape",
                b->tensors->path, name);
    return gate ? gate->values : NULL;
}

static int add_layer(sl_builder *b, int x, sl_conv_layer layer, const float *gate) {
    return gate ? sl_add_gated_conv(b, x, layer, gate) : sl_add_conv(b, x, layer);
}

/* conv(x); or, given a residual, (conv(x) + residual) / sqrt(2). */
static int conv(sl_builder *b, int x, const char *name, int residual) {
    sl_conv_layer layer = sl_take_conv(b, name, x);
    if (residual != SL_NONE) {
        layer.residual = residual;
        layer.scale = layer.residual_scale = HALF_ROOT;
    }
    return add_layer(b, x, layer, take_gate(b, name, x, layer));
}

/* The checkpoint interleaves q, k and v as rows 3c, 3c + 1 and 3c + 2; we want three runs. */
static const float *deinterleave(sl_builder *b, const float *rows, size_t count, size_t length) {
    float *sorted = rows ? SL_NEW(b->pool, float, count *length) : NULL;
    for (size_t row = 0; sorted && row < count / 3 * 3; row++)
        memcpy(sorted + (row % 3 * (count / 3) + row / 3) * length, rows + row * length,
               sizeof(float) * length);
    return sorted;
}

static int attention(sl_builder *b, int x, const char *block) {
    const int z = norm(b, x, SL_NAME(b, "%s.norm2", block), false);
    const char *name = SL_NAME(b, "%s.qkv", block);
    sl_conv_layer qkv = sl_take_conv(b, name, z);
    const size_t length = (size_t)sl_shape_of(b, z).channels * qkv.kernel * qkv.kernel;
    const float *gate = deinterleave(b, take_gate(b, name, z, qkv), qkv.out, length);
    qkv.weights = deinterleave(b, qkv.weights, qkv.out, length);
    qkv.bias = deinterleave(b, qkv.bias, qkv.out, 1);
    const int attended = sl_add_attention(b, add_layer(b, z, qkv, gate), 1);
    return conv(b, attended, SL_NAME(b, "%s.proj", block), x);
}

static int resize(sl_builder *b, const sl_edm_settings *s, int x, resizing way, int level) {
    const sl_shape in = sl_shape_of(b, x);
    if (way == KEEP)
        return x;
    if (s->bilinear)
        return sl_add_resample(b, x, SL_RESAMPLE_BILINEAR, s->resolution >> level,
                               s->resolution >> level);
    return way == DOWN ? sl_add_resample(b, x, SL_RESAMPLE_MEAN, in.height / 2, in.width / 2)
                       : sl_add_resample(b, x, SL_RESAMPLE_REPEAT, 2 * in.height, 2 * in.width);
}

static int block(sl_builder *b, const sl_edm_settings *s, int x, const char *name, resizing way,
                 int level) {
    int h = resize(b, s, norm(b, x, SL_NAME(b, "%s.norm0", name), true), way, level);
    const char *first = SL_NAME(b, "%s.conv0", name), *skip = SL_NAME(b, "%s.skip", name);
    sl_conv_layer layer = sl_take_conv(b, first, h);
    layer.timed =
        sl_take_linear(b, SL_NAME(b, "%s.affine", name), layer.out, b->graph.embedding.second.out);
    h = add_layer(b, h, layer, take_gate(b, first, h, layer));
    h = norm(b, h, SL_NAME(b, "%s.norm1", name), true);
    x = resize(b, s, x, way, level);
    if (way != KEEP || sl_has_layer(b, skip))
        x = conv(b, x, skip, SL_NONE);
    x = conv(b, h, SL_NAME(b, "%s.conv1", name), x);
    return sl_has_layer(b, SL_NAME(b, "%s.qkv", name)) ? attention(b, x, name) : x;
}

static const char *name_at(sl_builder *b, const sl_edm_settings *s, const char *side, int level,
                           const char *part) {
    return SL_NAME(b, "model.%s.%dx%d_%s", side, s->resolution >> level, s->resolution >> level,
                   part);
}

static bool has_block(sl_builder *b, const char *name) {
    return sl_has_layer(b, SL_NAME(b, "%s.conv0", name));
}

/* The numbered blocks of one level. */
static int blocks(sl_builder *b, const sl_edm_settings *s, int x, bool decoder, int level) {
    for (int i = 0;; i++) {
        const char *name = name_at(b, s, decoder ? "dec" : "enc", level, SL_NAME(b, "block%d", i));
        if (!has_block(b, name))
            return x;
        if (decoder) {
            const int skip = sl_pop_skip(b);
            const sl_shape size = sl_shape_of(b, skip);
            x = sl_add_resample(b, x, SL_RESAMPLE_BILINEAR, size.height, size.width);
            x = block(b, s, sl_add_concat(b, x, skip), name, KEEP, level);
        } else {
            x = sl_push_skip(b, block(b, s, x, name, KEEP, level));
        }
    }
}

static void check_filters(sl_builder *b) {
    for (int i = 0; i < b->tensors->count; i++) {
        const sl_tensor *t = &b->tensors->tensors[i];
        bool mean = t->count == 4;
        for (size_t k = 0; mean && k < 4; k++)
            mean = t->values[k] == 0.25f;
        if (!mean && strstr(t->name, "resample_filter"))
            sl_fail(b->pool->error, SL_BAD_INPUT,
                    "%s: %s is not the 2 x 2 mean, the only resample_filter that is supported",
                    b->tensors->path, t->name);
    }
    sl_ignore_tensors(b, "resample_filter");
}

static int build(sl_builder *b, const sl_prior *prior) {
    const sl_edm_settings *s = &prior->edm;
    check_filters(b);
    sl_ignore_tensors(b, "map_augment");
    sl_take_embedding(b, "model.map_layer0", "model.map_layer1");
    const int frequencies = b->graph.embedding.first.in / 2;
    b->graph.embedding.period = 10000;
    b->graph.embedding.divisor = (float)(frequencies - 1);

    int levels = 1;
    while (levels < SL_MAX_LEVELS && s->resolution >> levels > 0 &&
           has_block(b, name_at(b, s, "enc", levels, "down")))
        levels++;
    int x = s->bilinear ? 0 : sl_add_padding(b, 0, 1 << (levels - 1));
    for (int level = 0; level < levels; level++) {
        x = level == 0 ? conv(b, x, name_at(b, s, "enc", 0, "conv"), SL_NONE)
                       : block(b, s, x, name_at(b, s, "enc", level, "down"), DOWN, level);
        x = blocks(b, s, sl_push_skip(b, x), false, level);
    }
    x = block(b, s, x, name_at(b, s, "dec", levels - 1, "in0"), KEEP, levels - 1);
    x = block(b, s, x, name_at(b, s, "dec", levels - 1, "in1"), KEEP, levels - 1);
    for (int level = levels - 1; level >= 0; level--) {
        if (level < levels - 1)
            x = block(b, s, x, name_at(b, s, "dec", level, "up"), UP, level);
        x = blocks(b, s, x, true, level);
    }
    if (b->skip_count > 0)
        sl_fail(b->pool->error, SL_BAD_INPUT, "%s: the decoder lacks %d of its blocks",
                b->tensors->path, b->skip_count);
    x = norm(b, x, name_at(b, s, "dec", 0, "aux_norm"), true);
    return sl_add_crop(b, conv(b, x, name_at(b, s, "dec", 0, "aux_conv"), SL_NONE));
}

sl_status sl_edm_configure(sl_prior *prior, const sl_config *config) {
    /* These are in the tensors, or matter only to training. */
    static const char *const IGNORED[] = {"model_channels",     "channel_mult", "channel_mult_emb",
                                          "channel_mult_noise", "num_blocks",   "gated",
                                          "attn_resolutions",   "augment_dim",  "dropout",
                                          "label_dropout",      "use_fp16",     "sigma_min",
                                          "sigma_max"};
    for (int i = 0; i < SL_COUNT(IGNORED); i++)
        sl_config_get(config, IGNORED[i]);
    sl_config_choice(config, "class_name", "training.networks.EDMPrecond|EDMPrecond");
    sl_config_require(config, "embedding_type", "\"positional\"");
    sl_config_require(config, "encoder_type", "\"standard\"");
    sl_config_require(config, "decoder_type", "\"standard\"");
    sl_config_require(config, "resample_filter", "[1, 1]");
    sl_config_require(config, "label_dim", "0");
    prior->family = "edm";
    prior->build = build;
    prior->channels = sl_config_int(config, "img_channels", NAN, 1, 64);
    prior->sigma_data = sl_config_number(config, "sigma_data", 0.5, 1e-6, 1e6);
    prior->edm.resolution = sl_config_int(config, "img_resolution", NAN, 1, 4096);
    prior->edm.bilinear = sl_config_choice(config, "resample_mode", "filter|bilinear_square");
    prior->height = prior->width = prior->edm.resolution;
    return sl_config_finish(config);
}
