/* Fourier transforms of a few rows by one block, in place in shared memory.
 *
 * The forward passes decimate in frequency, so they leave the spectrum with its digits reversed,
 * and the backward passes take it in that order. Nothing is ever sorted. Both use the forward
 * butterfly, since the inverse transform is conj(FFT(conj(k))): so a spectrum, and what the
 * backward passes make of it, are held conjugated.
 */
#pragma once

#include "kernels/complex.cuh"

constexpr int FFT_THREADS = 128, MOST_ROWS = 8, RADIX_BITS = 5;

/* In complex numbers. Four blocks then fit in an A100's multiprocessor, and six in an H100's. */
constexpr int FFT_MEMORY = 4608;

/* Longer rows would leave room for only one at a time. */
constexpr int LONGEST_ROW = 1024;

/* In the order of the passes. The last has no twiddles, so it takes the largest. */
#define FOR_EACH_RADIX(X) X(8) X(4) X(2) X(3) X(5) X(7) X(11) X(13) X(17) X(19) X(23) X(29) X(31)

struct fft_plan {
    uint64_t radices; /* the first pass's in the lowest bits */
    int passes;       /* 0 for a width that is not served */
    int width, shift; /* 1 << shift rows go together */

    __device__ int radix(int pass) const {
        return static_cast<int>(radices >> RADIX_BITS * pass) % (1 << RADIX_BITS);
    }
};

/* For that many rows of that width, or as many of them as fit. */
inline fft_plan plan_fft(int width, int rows) {
    fft_plan plan = {0, 0, width, 0};
    int rest = width;
#define TAKE(R)                                                                                    \
    for (; width <= LONGEST_ROW && rest % (R) == 0; rest /= (R))                                   \
        plan.radices |= uint64_t{R} << RADIX_BITS * plan.passes++;
    FOR_EACH_RADIX(TAKE)
#undef TAKE
    if (rest != 1)
        return {};
    const int room = FFT_MEMORY - 2 * width - (width + 1) / 2;
    while (1 << plan.shift < SL_MIN(rows, MOST_ROWS) && ((2 << plan.shift) + 1) * width <= room)
        plan.shift++;
    return plan;
}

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

/* Calls put(k, the sum over t of x[t] exp(-2 pi i k t / R)) for each k, and spoils x. */
template <int R, typename F> __device__ __forceinline__ void butterfly(complex (&x)[R], F put) {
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
        butterfly(even, [&](int k, complex value) { put(2 * k, value); });
        butterfly(odd, [&](int k, complex value) { put(2 * k + 1, value); });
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
        put(0, total);
#pragma unroll
        for (int k = 1; k <= R / 2; k++) {
            complex even = x[0], odd = {};
#pragma unroll
            for (int t = 1; t <= R / 2; t++) {
                even = even + root.cosine[k * t % R] * x[t];
                odd = odd + root.sine[k * t % R] * x[R - t];
            }
            put(k, even + odd);
            put(R - k, even - odd);
        }
    }
}

// NOLINTBEGIN(bugprone-macro-parentheses): w is a name that the loop declares
#define FOR_EACH_COLUMN(w, width)                                                                  \
    for (int w = static_cast<int>(threadIdx.x); (w) < (width); (w) += FFT_THREADS)
// NOLINTEND(bugprone-macro-parentheses)

/* Every thread of the block makes one, on the same FFT_MEMORY numbers. The rows are interleaved, so
 * neighbouring threads take one butterfly of different rows, and share its twiddles. */
struct shared_fft {
    fft_plan plan;
    int lead; /* odd, which spreads a row over the banks */
    complex *twiddles, *spare, *values;
    float *filter; /* multiplies the spectrum */

    /* The filter is [width], or NULL for ones. `spare` is a row for the caller. */
    __device__ shared_fft(fft_plan given, complex *memory, const float *weights)
        : plan(given), lead(1 << plan.shift | 1), twiddles(memory), spare(twiddles + plan.width),
          values(spare + plan.width), filter(at(0, plan.width).at) {
        FOR_EACH_COLUMN(w, plan.width) {
            const int turn = 2 * w > plan.width ? plan.width - w : -w;
            sincospif(static_cast<float>(2 * turn) / static_cast<float>(plan.width),
                      &twiddles[w].at[1], &twiddles[w].at[0]);
            filter[place_of(w)] = weights ? weights[w] : 1;
        }
    }

    __device__ complex &at(int row, int column) const {
        return values[column * lead + row];
    }

    __device__ complex twiddle(int turn) const {
        return twiddles[turn];
    }

    /* The column that holds a frequency. */
    __device__ int place_of(int frequency) const {
        int place = 0;
        for (int i = 0; i < plan.passes; frequency /= plan.radix(i++))
            place = place * plan.radix(i) + frequency % plan.radix(i);
        return place;
    }

    /* Splits each run of R * span columns into R of `span`, or joins them. */
    template <int R> __device__ void pass(int rows, int span, bool back) const {
        const int step = plan.width / R / span;
        FOR_EACH_COLUMN(i, plan.width / R << plan.shift) {
            const int row = i & ((1 << plan.shift) - 1), own = i >> plan.shift;
            const int j = own % span, first = (own - j) * R + j;
            if (row >= rows)
                continue;
            complex x[R];
#pragma unroll
            for (int t = 0; t < R; t++) {
                x[t] = at(row, first + t * span);
                if (back && span > 1 && t > 0)
                    x[t] = x[t] * twiddle(j * t * step);
            }
            butterfly(x, [&](int k, complex value) {
                if (!back && span == 1)
                    value = filter[first + k] * conjugate(value);
                else if (!back && k > 0)
                    value = value * twiddle(j * k * step);
                at(row, first + k * span) = value;
            });
        }
    }

    /* Forward, backward, or one after the other. It starts and ends with a barrier. */
    __device__ void transform(int rows, bool forward, bool backward) const {
        int span = forward ? plan.width : 1;
        for (int i = forward ? 0 : plan.passes; i < (backward ? 2 : 1) * plan.passes; i++) {
            const bool back = i >= plan.passes;
            const int radix = plan.radix(back ? 2 * plan.passes - 1 - i : i);
            span /= back ? 1 : radix;
            __syncthreads();
#define TAKE(R)                                                                                    \
    if (radix == (R))                                                                              \
        pass<R>(rows, span, back);
            FOR_EACH_RADIX(TAKE)
#undef TAKE
            span *= back ? radix : 1;
        }
        __syncthreads();
    }
};
