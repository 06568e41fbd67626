/* Element-wise layers: a convolution's bias and residual, modulation with SiLU, and gates. */
#include "kernels/common.cuh"

namespace {

template <int V>
__global__ void add_bias(float *y, const float *bias, sl_term residual, sl_shape shape) {
    FOR_EACH(i, sl_size(shape) / V) {
        pack<V> sum = load<V>(y + i * V);
        const pack<V> shift = load<V>(bias + i * V % shape.channels);
        const pack<V> extra = residual.values ? load<V>(residual.values + i * V) : pack<V>{};
        for (int v = 0; v < V; v++)
            sum.at[v] += shift.at[v] + residual.weight * extra.at[v];
        store(y + i * V, sum);
    }
}

/* With dy, it gives the gradient. */
template <int V>
__global__ void modulate(float *to, const float *dy, const float *x, sl_modulation m) {
    FOR_EACH(i, sl_size(m.shape) / V) {
        const size_t c = i * V % m.shape.channels;
        const pack<V> gains = m.gain ? load<V>(m.gain + c) : pack<V>{};
        const pack<V> shifts = m.gain ? load<V>(m.shift + c) : pack<V>{};
        const pack<V> slope = dy ? load<V>(dy + i * V) : pack<V>{};
        pack<V> value = load<V>(x + i * V);
        for (int v = 0; v < V; v++) {
            const float gain = m.gain ? gains.at[v] : 1, z = value.at[v] * gain + shifts.at[v];
            if (dy)
                value.at[v] = slope.at[v] * gain * (m.silu ? silu_slope(z) : 1);
            else
                value.at[v] = m.silu ? silu(z) : z;
        }
        store(to + i * V, value);
    }
}

__global__ void gate_forward(float *y, const float *x, const float *gate, const float *bias,
                             sl_shape shape) {
    FOR_EACH(i, sl_size(shape)) {
        y[i] = x[i] * sigmoid(sigmoid(gate[i])) + bias[i % shape.channels];
    }
}

__global__ void gate_backward(float *dx, float *dgate, const float *dy, const float *x,
                              const float *gate, size_t count) {
    FOR_EACH(i, count) {
        const float inner = sigmoid(gate[i]), outer = sigmoid(inner);
        dx[i] = dy[i] * outer;
        dgate[i] = dy[i] * x[i] * outer * (1 - outer) * inner * (1 - inner);
    }
}

} // namespace

cudaError_t sl_launch_add_bias(float *y, const float *bias, sl_term residual, sl_shape shape,
                               cudaStream_t stream) {
    const bool wide = packable(shape.channels, y, bias, residual.values);
    return launch_over(wide ? add_bias<4> : add_bias<1>, sl_size(shape) / (wide ? 4 : 1), stream, y,
                       bias, residual, shape);
}

cudaError_t sl_launch_modulate_forward(float *y, const float *x, const sl_modulation *m,
                                       cudaStream_t stream) {
    return sl_launch_modulate_backward(y, nullptr, x, m, stream);
}

cudaError_t sl_launch_modulate_backward(float *dx, const float *dy, const float *x,
                                        const sl_modulation *m, cudaStream_t stream) {
    const bool wide = packable(m->shape.channels, dx, dy, x, m->gain, m->shift);
    return launch_over(wide ? modulate<4> : modulate<1>, sl_size(m->shape) / (wide ? 4 : 1), stream,
                       dx, dy, x, *m);
}

cudaError_t sl_launch_gate_forward(float *y, const float *x, const float *gate, const float *bias,
                                   sl_shape shape, cudaStream_t stream) {
    return launch_over(gate_forward, sl_size(shape), stream, y, x, gate, bias, shape);
}

cudaError_t sl_launch_gate_backward(float *dx, float *dgate, const float *dy, const float *x,
                                    const float *gate, sl_shape shape, cudaStream_t stream) {
    return launch_over(gate_backward, sl_size(shape), stream, dx, dgate, dy, x, gate,
                       sl_size(shape));
}
