/* A short Fourier transform in one thread's registers. */
#pragma once

#include "kernels/complex.cuh"

/* The cosines and sines of 2 pi k / R, by their series, so that they are constants of the code. */
template <int R> struct roots {
    float cosine[R] = {}, sine[R] = {};

    __host__ __device__ constexpr roots() {
        for (int k = 0; k < R; k++) {
            double sums[4] = {}, term = 1;
            for (int n = 0; n < 48; n++) {
                sums[n % 4] += term;
                term *= 2 * SL_PI * k / R / (n + 1);
            }
            cosine[k] = static_cast<float>(sums[0] - sums[2]);
            sine[k] = static_cast<float>(sums[1] - sums[3]);
        }
    }
};

/* to[k * step] = the sum over t of x[t] exp(-2 pi i k t / R). It spoils x. */
template <int R>
__device__ __forceinline__ void butterfly(complex (&x)[R], complex *to, ptrdiff_t step) {
    constexpr roots<R> root;
    if constexpr (R % 2 == 0) {
        complex even[R / 2], odd[R / 2];
#pragma unroll
        for (int t = 0; t < R / 2; t++) {
            const complex apart = x[t] - x[t + R / 2];
            even[t] = x[t] + x[t + R / 2];
            odd[t] = t == 0       ? apart
                     : 4 * t == R ? times_minus_i(apart)
                                  : apart * complex{{root.cosine[t], -root.sine[t]}};
        }
        butterfly(even, to, 2 * step);
        butterfly(odd, to + step, 2 * step);
    } else {
        /* Outputs k and R - k share the products of the inputs' even and odd parts. */
        complex total = x[0];
#pragma unroll
        for (int t = 1; t <= R / 2; t++) {
            const complex apart = x[t] - x[R - t];
            x[t] = x[t] + x[R - t];
            x[R - t] = times_minus_i(apart);
            total = total + x[t];
        }
        *to = total;
#pragma unroll
        for (int k = 1; k <= R / 2; k++) {
            complex even = x[0], odd = {};
#pragma unroll
            for (int t = 1; t <= R / 2; t++) {
                even = even + root.cosine[k * t % R] * x[t];
                odd = odd + root.sine[k * t % R] * x[R - t];
            }
            to[k * step] = even + odd;
            to[(R - k) * step] = even - odd;
        }
    }
}
