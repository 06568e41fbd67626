#include "prior/plan.h"

/* A node has a forward step, a backward step and a sum for each input; its buffers are its output,
 * its statistics, what it keeps, scratch twice, and a gradient and a sum for each input. */
enum { STEPS_A_NODE = 2 + SL_NODE_INPUTS, BUFFERS_A_NODE = 5 + 2 * SL_NODE_INPUTS };

static const sl_scaled NOTHING = {SL_NONE, 0};

typedef struct {
    sl_backend *backend;
    const sl_graph *graph;
    sl_plan *plan;
    sl_scaled *gradients; /* by node */
} planner;

static int new_buffer(planner *p, size_t bytes) {
    if (bytes == 0)
        return SL_NONE;
    const int now = p->plan->step_count;
    p->plan->buffers[p->plan->buffer_count] = (sl_buffer){bytes, now, now, 0};
    return p->plan->buffer_count++;
}

static sl_shape shape_of(const planner *p, int node) {
    return sl_node_shape(p->graph, node, p->plan->batch);
}

static int buffer_like(planner *p, int node) {
    return new_buffer(p, sl_shape_bytes(shape_of(p, node)));
}

/* The next step uses this buffer. */
static int use(planner *p, int buffer) {
    if (buffer != SL_NONE)
        p->plan->buffers[buffer].last = p->plan->step_count;
    return buffer;
}

static sl_step blank_step(sl_step_kind kind, int node) {
    return (sl_step){
        kind,    node,   {NOTHING, NOTHING}, {SL_NONE, SL_NONE}, {NOTHING, NOTHING}, SL_NONE,
        SL_NONE, SL_NONE};
}

/* Statistics are taken as their tensor is made, while it is in cache, and serve every norm. */
static void use_statistics(planner *p, int node) {
    sl_step *maker = &p->plan->steps[node];
    if (maker->statistics == SL_NONE) {
        maker->statistics = new_buffer(p, sizeof(float) * sl_statistics_size(shape_of(p, node)));
        p->plan->buffers[maker->statistics].first = node;
    }
    use(p, maker->statistics);
}

static void plan_forward(planner *p, int index) {
    const sl_node *node = &p->graph->nodes[index];
    const sl_shape shape = shape_of(p, index);
    sl_step step = blank_step(SL_STEP_FORWARD, index);
    p->plan->buffers[index] = (sl_buffer){sl_shape_bytes(shape), index, index, 0};
    for (int i = 0; i < SL_NODE_INPUTS && node->in[i] != SL_NONE; i++) {
        use(p, node->in[i]);
        if (node->kind == SL_NODE_NORM)
            use_statistics(p, node->in[i]);
    }
    if (node->kind == SL_NODE_NORM) {
        step.kept = new_buffer(p, sizeof(float) * shape.batch * 2 * shape.channels);
    } else if (node->kind == SL_NODE_ATTENTION) {
        const sl_attention_bytes bytes = SL_DO(p->backend, attention_bytes, shape, node->groups);
        step.kept = new_buffer(p, bytes.kept);
        step.scratch = new_buffer(p, bytes.scratch);
    }
    p->plan->steps[p->plan->step_count++] = step;
}

/* Adds to a node's gradient. */
static void contribute(planner *p, int node, sl_scaled part) {
    if (p->gradients[node].buffer != SL_NONE) {
        sl_step step = blank_step(SL_STEP_SUM, node);
        step.from[0] = p->gradients[node];
        step.from[1] = part;
        use(p, step.from[0].buffer);
        use(p, step.from[1].buffer);
        step.to[0] = buffer_like(p, node);
        p->plan->steps[p->plan->step_count++] = step;
        part = (sl_scaled){step.to[0], 1};
    }
    p->gradients[node] = part;
}

/* Takes over what a node's gradient is so far, relative to the factor `weight`. */
static sl_scaled absorb(planner *p, int node, float weight) {
    const sl_scaled so_far = p->gradients[node];
    p->gradients[node] = NOTHING;
    return (sl_scaled){use(p, so_far.buffer), so_far.weight / weight};
}

static void plan_backward(planner *p, int index) {
    const sl_node *node = &p->graph->nodes[index];
    const sl_node_kind kind = node->kind;
    const sl_scaled dy = p->gradients[index];
    const bool absorbs = kind == SL_NODE_NORM || kind == SL_NODE_MODULATE;
    const bool nonlinear = absorbs || kind == SL_NODE_GATE || kind == SL_NODE_ATTENTION;
    /* The later inputs are only added in, so they share the output's gradient. */
    const int computed = kind == SL_NODE_ADD                              ? 0
                         : kind == SL_NODE_CONV || node->in[1] == SL_NONE ? 1
                                                                          : 2;
    sl_step step = blank_step(SL_STEP_BACKWARD, index);
    for (int i = 0; i < computed; i++) {
        step.to[i] = buffer_like(p, node->in[i]);
        if (nonlinear)
            use(p, node->in[i]);
        if (absorbs)
            step.extra[i] = absorb(p, node->in[i], dy.weight);
    }
    if (kind == SL_NODE_NORM)
        step.scratch = new_buffer(p, sizeof(float) * sl_norm_scratch(shape_of(p, index)));
    if (kind == SL_NODE_ATTENTION)
        step.scratch = new_buffer(
            p, SL_DO(p->backend, attention_bytes, shape_of(p, index), node->groups).scratch);
    if (computed) {
        step.from[0] = (sl_scaled){use(p, dy.buffer), dy.weight};
        step.kept = use(p, p->plan->steps[index].kept);
        p->plan->steps[p->plan->step_count++] = step;
    }
    for (int i = 0; i < SL_NODE_INPUTS && node->in[i] != SL_NONE; i++)
        contribute(p, node->in[i],
                   i < computed ? (sl_scaled){step.to[i], dy.weight}
                                : (sl_scaled){dy.buffer, dy.weight * node->scale[i]});
}

/* A convolution whose modulation is its only reader then needs no buffer of its own. */
static void join_modulations(const planner *p) {
    for (int i = 1; i < p->graph->node_count; i++) {
        const sl_node *node = &p->graph->nodes[i];
        if (node->kind != SL_NODE_MODULATE || node->in[0] != i - 1 || node[-1].kind != SL_NODE_CONV)
            continue;
        p->plan->steps[i - 1].modulates = true;
        p->plan->buffers[i].first = i - 1;
        if (p->plan->buffers[i - 1].last == i)
            p->plan->buffers[i - 1].bytes = 0;
    }
}

sl_status sl_plan_graph(sl_pool *pool, sl_backend *backend, const sl_graph *graph, int batch,
                        bool gradient, sl_plan *plan) {
    const int nodes = graph->node_count, output = nodes - 1;
    *plan = (sl_plan){.batch = batch,
                      .steps = SL_NEW(pool, sl_step, (size_t)STEPS_A_NODE * nodes),
                      .buffers = SL_NEW(pool, sl_buffer, (size_t)BUFFERS_A_NODE * nodes),
                      .buffer_count = nodes,
                      .cotangent = SL_NONE};
    planner p = {backend, graph, plan, SL_NEW(pool, sl_scaled, nodes)};
    SL_TRY(pool->error->status);
    for (int i = 0; i < nodes; i++) {
        plan_forward(&p, i);
        p.gradients[i] = NOTHING;
    }
    plan->forward_steps = plan->step_count;
    if (gradient) {
        plan->cotangent = buffer_like(&p, output);
        p.gradients[output] = (sl_scaled){plan->cotangent, 1};
        for (int i = output; i > 0; i--)
            plan_backward(&p, i);
        plan->gradient = p.gradients[0];
    }
    join_modulations(&p);
    return sl_arena_plan(pool->error, plan->buffers, plan->buffer_count, &plan->bytes);
}

double sl_graph_operations(const sl_graph *graph, bool gradient) {
    double total = 0;
    for (const sl_node *n = graph->nodes; n < graph->nodes + graph->node_count; n++) {
        if (n->kind == SL_NODE_CONV)
            total += (gradient ? 4 : 2) * (double)sl_size(n->shape) *
                     graph->nodes[n->in[0]].shape.channels * n->kernel * n->kernel;
        if (n->kind == SL_NODE_ATTENTION)
            total += (gradient ? 12 : 4) * (double)sl_size(n->shape) * (double)sl_pixels(n->shape);
    }
    return total;
}
