/* Complex numbers, which move as pairs of floats. */
#pragma once

#include "kernels/common.cuh"

using complex = pack<2>;

__device__ inline complex operator+(complex a, complex b) {
    return {{a.at[0] + b.at[0], a.at[1] + b.at[1]}};
}

__device__ inline complex operator-(complex a, complex b) {
    return {{a.at[0] - b.at[0], a.at[1] - b.at[1]}};
}

__device__ inline complex operator*(float a, complex b) {
    return {{a * b.at[0], a * b.at[1]}};
}

__device__ inline complex operator*(complex a, complex b) {
    return {{a.at[0] * b.at[0] - a.at[1] * b.at[1], a.at[0] * b.at[1] + a.at[1] * b.at[0]}};
}

__device__ inline complex conjugate(complex a) {
    return {{a.at[0], -a.at[1]}};
}

__device__ inline float energy_of(complex a) {
    return a.at[0] * a.at[0] + a.at[1] * a.at[1];
}

/* sum + a b, in four fused operations. */
__device__ inline complex add_product(complex sum, complex a, complex b) {
    return {{sum.at[0] + a.at[0] * b.at[0] - a.at[1] * b.at[1],
             sum.at[1] + a.at[0] * b.at[1] + a.at[1] * b.at[0]}};
}

__device__ inline complex *as_complex(float *values) {
    return reinterpret_cast<complex *>(values);
}

__device__ inline const complex *as_complex(const float *values) {
    return reinterpret_cast<const complex *>(values);
}

__device__ inline complex times_minus_i(complex a) {
    return {{a.at[1], -a.at[0]}};
}
