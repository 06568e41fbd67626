#include "prior/plan.h"

#include "prior/attention.h"

/* A node has a forward step, a backward step and a sum for each input; its buffers are its output,
 * what it keeps, scratch twice, and a gradient and a sum for each input. */
enum { STEPS_A_NODE = 4, BUFFERS_A_NODE = 8 };

typedef struct {
    const sl_graph *graph;
    sl_plan *plan;
    sl_scaled *gradients; /* by node */
} planner;

static int new_buffer(planner *p, size_t floats) {
    if (floats == 0)
        return SL_NONE;
    const int now = p->plan->step_count;
    p->plan->buffers[p->plan->buffer_count] = (sl_buffer){floats * sizeof(float), now, now, 0};
    return p->plan->buffer_count++;
}

static int buffer_like(planner *p, int node) {
    return new_buffer(p, sl_size(sl_node_shape(p->graph, node, p->plan->batch)));
}

/* The next step uses this buffer. */
static int use(planner *p, int buffer) {
    if (buffer != SL_NONE)
        p->plan->buffers[buffer].last = p->plan->step_count;
    return buffer;
}

static sl_step blank_step(sl_step_kind kind, int node) {
    return (sl_step){kind,    node,   {{SL_NONE, 0}, {SL_NONE, 0}}, {SL_NONE, SL_NONE},
                     SL_NONE, SL_NONE};
}

static void plan_forward(planner *p, int index) {
    const sl_node *node = &p->graph->nodes[index];
    const sl_shape shape = sl_node_shape(p->graph, index, p->plan->batch);
    sl_step step = blank_step(SL_STEP_FORWARD, index);
    p->plan->buffers[index] = (sl_buffer){sl_size(shape) * sizeof(float), index, index, 0};
    use(p, node->in[0]);
    use(p, node->in[1]);
    if (node->kind == SL_NODE_NORM) {
        step.kept = new_buffer(p, (size_t)shape.batch * 2 * shape.channels);
        step.scratch = new_buffer(p, sl_norm_scratch(shape));
    } else if (node->kind == SL_NODE_ATTENTION) {
        step.kept = new_buffer(p, sl_attention_weights(shape, node->groups));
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

static void plan_backward(planner *p, int index) {
    const sl_node *node = &p->graph->nodes[index];
    const sl_shape shape = sl_node_shape(p->graph, index, p->plan->batch);
    const sl_node_kind kind = node->kind;
    sl_step step = blank_step(SL_STEP_BACKWARD, index);
    step.from[0] = p->gradients[index];
    if (kind != SL_NODE_ADD) {
        use(p, step.from[0].buffer);
        step.to[0] = buffer_like(p, node->in[0]);
        if (kind == SL_NODE_GATE || kind == SL_NODE_CONCAT)
            step.to[1] = buffer_like(p, node->in[1]);
        if (kind == SL_NODE_NORM || kind == SL_NODE_MODULATE || kind == SL_NODE_GATE ||
            kind == SL_NODE_ATTENTION) {
            use(p, node->in[0]);
            use(p, node->in[1]);
        }
        step.kept = use(p, p->plan->steps[index].kept);
        if (kind == SL_NODE_NORM)
            step.scratch = new_buffer(p, sl_norm_scratch(shape));
        else if (kind == SL_NODE_ATTENTION)
            step.scratch = new_buffer(p, sl_attention_weights(shape, node->groups));
        p->plan->steps[p->plan->step_count++] = step;
    }
    /* An input without a buffer of its own was only added in, so it shares the output's gradient.
     */
    const sl_scaled dy = step.from[0];
    for (int i = 0; i < 2 && node->in[i] != SL_NONE; i++)
        contribute(p, node->in[i],
                   step.to[i] != SL_NONE ? (sl_scaled){step.to[i], dy.weight}
                                         : (sl_scaled){dy.buffer, dy.weight * node->scale[i]});
}

sl_status sl_plan_graph(sl_pool *pool, const sl_graph *graph, int batch, bool gradient,
                        sl_plan *plan) {
    const int nodes = graph->node_count, output = nodes - 1;
    *plan = (sl_plan){.batch = batch,
                      .steps = SL_NEW(pool, sl_step, (size_t)STEPS_A_NODE * nodes),
                      .buffers = SL_NEW(pool, sl_buffer, (size_t)BUFFERS_A_NODE * nodes),
                      .buffer_count = nodes,
                      .cotangent = SL_NONE};
    planner p = {graph, plan, SL_NEW(pool, sl_scaled, nodes)};
    SL_TRY(pool->error->status);
    for (int i = 0; i < nodes; i++) {
        plan_forward(&p, i);
        p.gradients[i].buffer = SL_NONE;
    }
    plan->forward_steps = plan->step_count;
    if (gradient) {
        plan->cotangent = buffer_like(&p, output);
        p.gradients[output] = (sl_scaled){plan->cotangent, 1};
        for (int i = output; i > 0; i--)
            plan_backward(&p, i);
        plan->gradient = p.gradients[0];
    }
    return sl_arena_plan(pool->error, plan->buffers, plan->buffer_count, &plan->bytes);
}
