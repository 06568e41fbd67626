#include "prior/vectors.h"

#include <cblas.h>
#include <string.h>

/* y [count, out] = x [count, in] weight' + bias. Rows of y are `lead` apart. */
static void apply(float *y, size_t lead, const float *x, sl_linear layer, int count) {
    for (int i = 0; i < count; i++)
        memcpy(y + i * lead, layer.bias, sizeof(float) * layer.out);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, layer.out, layer.in, 1, x, layer.in,
                layer.weight, layer.in, 1, y, (int)lead);
}

static float *applied(sl_pool *pool, const float *x, sl_linear layer, int count) {
    float *y = SL_NEW(pool, float, (size_t)count *layer.out);
    if (y)
        apply(y, layer.out, x, layer, count);
    return y;
}

static float *silu(float *y, size_t size) {
    for (size_t i = 0; y && i < size; i++)
        y[i] = (float)(y[i] / (1 + exp(-(double)y[i])));
    return y;
}

/* Angles are rounded to float at the same points as in diffusers: at a timestep near 1000, that
 * rounding moves the embedding by 1e-4, and a network learns it as it is. */
static float *embed(sl_pool *pool, const sl_embedding *e, const sl_level *levels, int count) {
    const int half = e->first.in / 2;
    float *features = SL_NEW(pool, float, (size_t)count * e->first.in);
    for (size_t i = 0; features && i < (size_t)count; i++) {
        float *sines = features + i * e->first.in + (e->cosines_first ? half : 0);
        float *cosines = features + i * e->first.in + (e->cosines_first ? 0 : half);
        for (int j = 0; j < half; j++) {
            const float exponent = -(float)log((double)e->period) * (float)j / e->divisor;
            const float frequency = (float)exp((double)exponent);
            const float angle = (float)(levels[i].time * e->time_scale) * frequency;
            sines[j] = (float)sin((double)angle);
            cosines[j] = (float)cos((double)angle);
        }
    }
    const size_t width = e->first.out;
    float *hidden = applied(pool, features, e->first, count);
    for (size_t i = 0; hidden && e->solving && i < count * width; i++)
        hidden[i] += levels[i / width].solving ? e->solving[i % width] : 0;
    return silu(applied(pool, silu(hidden, count * width), e->second, count),
                (size_t)count * e->second.out);
}

static void fill(float *to, size_t stride, const sl_vector *v, const float *embedded, int count) {
    if (v->timed.weight)
        apply(to, stride, embedded, v->timed, count);
    for (int row = 0; row < (v->timed.weight ? count : 1); row++, to += stride) {
        for (int c = 0; c < v->size; c++) {
            const float sum = to[c] + (v->constant ? v->scale * v->constant[c] : 0);
            to[c] = v->exponential ? expf(sum) : sum;
        }
    }
}

sl_status sl_vector_table_create(sl_pool *pool, sl_backend *backend, const sl_graph *graph,
                                 const sl_level *levels, int count, sl_vector_table *table) {
    SL_SCOPED_POOL(host, pool->error);
    table->offset = SL_NEW(pool, size_t, graph->vector_count);
    SL_TRY(pool->error->status);
    size_t end = SL_FACTORS;
    for (int constant = 0; constant < 2; constant++) {
        table->row = end;
        for (int i = 0; i < graph->vector_count; i++) {
            if ((graph->vectors[i].timed.weight == NULL) != constant)
                continue;
            table->offset[i] = end;
            end += ((size_t)graph->vectors[i].size + 15) / 16 * 16; /* aligned for vector loads */
        }
    }
    table->rows_start = end;
    const size_t total = end + table->row * count;
    const float *embedded = embed(&host, &graph->embedding, levels, count);
    float *values = SL_NEW(&host, float, total);
    SL_TRY(pool->error->status);
    for (int i = 0; i < graph->vector_count; i++)
        fill(values + table->offset[i] + (graph->vectors[i].timed.weight ? end : 0), table->row,
             &graph->vectors[i], embedded, count);
    for (int i = 0; i < count; i++) {
        const sl_level l = levels[i];
        const float factors[] = {(float)l.in, (float)l.skip, (float)l.out, (float)l.skip,
                                 (float)(l.in * l.out)};
        memcpy(values + end + i * table->row, factors, sizeof factors);
    }
    table->values = sl_to_device(pool, backend, values, total, sizeof *values);
    return pool->error->status;
}

void sl_vector_table_select(const sl_vector_table *table, sl_backend *backend, int level) {
    SL_DO(backend, copy_rows, table->values, 0,
          table->values + table->rows_start + level * table->row, 0, 1, sizeof(float) * table->row);
}
