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

__device__ inline complex times_minus_i(complex a) {
    return {{a.at[1], -a.at[0]}};
}
