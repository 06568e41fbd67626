/* Element-wise layers: modulation with SiLU, and gates. */
#include "kernels/tile.cuh"

namespace {

/* With dy, it gives the gradient. */
template <typename L>
__global__ void modulate(stored<L> *to, const stored<L> *__restrict__ dy, const stored<L> *x,
                         const stored<L> *__restrict__ extra, float extra_weight, sl_modulation m) {
    constexpr int V = L::V;
    const tile<L> t(m.shape);
    if (!t.active)
        return;
    const pack<V> bias = load_or_zero<V>(m.bias, t.channel);
    pack<V> gain = load_or_zero<V>(m.gain, t.channel), shift = load_or_zero<V>(m.shift, t.channel);
    for (int v = 0; v < V; v++) {
        gain.at[v] = m.gain ? gain.at[v] : 1;
        shift.at[v] += bias.at[v] * gain.at[v];
    }
    FOR_EACH_PIXEL(p, t) {
        const size_t at = t.at(p, m.shape.channels);
        const pack<V> slope = load_or_zero<V>(dy, at), more = load_or_zero<V>(extra, at);
        pack<V> value = load<V>(x + at);
        for (int v = 0; v < V; v++) {
            const float z = value.at[v] * gain.at[v] + shift.at[v];
            if (dy)
                value.at[v] = slope.at[v] * gain.at[v] * (m.silu ? silu_slope<L>(z) : 1) +
                              extra_weight * more.at[v];
            else
                value.at[v] = m.silu ? silu<L>(z) : z;
        }
        store(to + at, value);
    }
}

template <typename L>
__global__ void gate_forward(stored<L> *__restrict__ y, const stored<L> *__restrict__ x,
                             const stored<L> *__restrict__ gate, const float *bias,
                             sl_shape shape) {
    const tile<L> t(shape);
    if (!t.active)
        return;
    const pack<L::V> shift = load<L::V>(bias + t.channel);
    FOR_EACH_PIXEL(p, t) {
        const size_t at = t.at(p, shape.channels);
        const pack<L::V> open = load<L::V>(gate + at);
        pack<L::V> value = load<L::V>(x + at);
        for (int v = 0; v < L::V; v++)
            value.at[v] = value.at[v] * sigmoid<L>(sigmoid<L>(open.at[v])) + shift.at[v];
        store(y + at, value);
    }
}

template <typename L>
__global__ void gate_backward(stored<L> *__restrict__ dx, stored<L> *__restrict__ dgate,
                              const stored<L> *__restrict__ dy, const stored<L> *__restrict__ x,
                              const stored<L> *__restrict__ gate, size_t count) {
    FOR_EACH(i, count / L::V) {
        const pack<L::V> open = load<L::V>(gate + i * L::V);
        pack<L::V> slope = load<L::V>(dy + i * L::V), value = load<L::V>(x + i * L::V);
        for (int v = 0; v < L::V; v++) {
            const float inner = sigmoid<L>(open.at[v]), outer = sigmoid<L>(inner);
            slope.at[v] *= outer;
            value.at[v] *= slope.at[v] * (1 - outer) * inner * (1 - inner);
        }
        store(dx + i * L::V, slope);
        store(dgate + i * L::V, value);
    }
}

} // namespace

cudaError_t sl_launch_modulate_forward(void *y, const void *x, const sl_modulation *m,
                                       cudaStream_t stream) {
    return sl_launch_modulate_backward(sl_gradient{y}, nullptr, x, m, stream);
}

cudaError_t sl_launch_modulate_backward(sl_gradient dx, const void *dy, const void *x,
                                        const sl_modulation *m, cudaStream_t stream) {
    const sl_shape s = m->shape;
    const bool packed =
        packable(s.type, s.channels, dx.values, dx.extra.values, dy, x, m->bias, m->gain, m->shift);
    return by_layout(s.type, packed, [&](auto l) {
        return launch_tiles(l, modulate<decltype(l)>, s, stream, typed{dx.values}, typed{dy},
                            typed{x}, typed{dx.extra.values}, dx.extra.weight, *m);
    });
}

cudaError_t sl_launch_gate_forward(void *y, const void *x, const void *gate, const float *bias,
                                   sl_shape s, cudaStream_t stream) {
    return by_layout(s.type, packable(s.type, s.channels, y, x, gate, bias), [&](auto l) {
        return launch_tiles(l, gate_forward<decltype(l)>, s, stream, typed{y}, typed{x},
                            typed{gate}, bias, s);
    });
}

cudaError_t sl_launch_gate_backward(void *dx, void *dgate, const void *dy, const void *x,
                                    const void *gate, sl_shape s, cudaStream_t stream) {
    return by_layout(s.type, packable(s.type, sl_size(s), dx, dgate, dy, x, gate), [&](auto l) {
        return launch_over(gate_backward<decltype(l)>, sl_size(s) / l.V, stream, typed{dx},
                           typed{dgate}, typed{dy}, typed{x}, typed{gate}, sl_size(s));
    });
}
