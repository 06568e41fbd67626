/* Power iteration at every pixel. A thread holds one row of one pixel's matrix, and a block takes
 * some pixels of one image row. The vectors pass through shared memory. */
#include "kernels/complex.cuh"

namespace {

/* The matrices of more coils than this are in local memory, not in registers. */
constexpr int MOST_IN_REGISTERS = 32, MOST_COILS = 128;

/* terms [height, column, span, row] = `down` times the kernel, so that a pixel's threads read
 * together. */
__global__ void row_terms(complex *terms, sl_pixel_matrices m) {
    const size_t n = m.coils, size = n * n * m.span;
    FOR_EACH(i, m.height * size) {
        const size_t y = i / size, own = i % size;
        const complex *kernel = as_complex(m.kernel) + own % n * n * m.span + own / n;
        complex sum = {};
        for (int r = 0; r < m.rows; r++)
            sum = add_product(sum, as_complex(m.down)[y * m.rows + r], kernel[r * size]);
        terms[i] = sum;
    }
}

template <int MOST> struct matrix_row {
    static constexpr int UNROLLED = MOST <= MOST_IN_REGISTERS ? MOST : 1;
    complex at[MOST];
    int coils;

    template <typename F> __device__ void for_columns(F work) const {
#pragma unroll UNROLLED
        for (int j = 0; j < (UNROLLED > 1 ? MOST : coils); j++)
            if (j < coils)
                work(j);
    }
};

/* Each thread's value, for its pixel's other threads. Calls take two places in turn, so that one
 * barrier is enough. */
struct exchange {
    complex (*places)[THREADS];
    int first, turn; /* the pixel's first thread */

    __device__ const complex *operator()(complex own) {
        turn ^= 1;
        complex *place = places[turn];
        place[threadIdx.x] = own;
        __syncthreads();
        return place + first;
    }
};

/* From the start z. Leaves z as the eigenvector times its value, which it returns. */
template <int MOST>
__device__ float iterate(const matrix_row<MOST> &row, complex &z, int iterations, exchange &share) {
    for (int iteration = 0;; iteration++) {
        const complex *v = share(z);
        complex product = {};
        float energy = 0;
        row.for_columns([&](int j) {
            product = add_product(product, row.at[j], v[j]);
            energy += energy_of(v[j]);
        });
        if (iteration == iterations)
            return sqrtf(energy);
        z = (iteration == 0 ? 1 : energy > 0 ? rsqrtf(energy) : 0) * product;
    }
}

template <int MOST>
__global__ void __launch_bounds__(THREADS) eigenmaps(sl_pixel_matrices m, const complex *terms) {
    __shared__ complex places[2][THREADS];
    const int n = m.coils, pixels = THREADS / n, blocks = (m.width + pixels - 1) / pixels;
    /* Threads that are left over repeat a pixel's work, and write nothing. */
    const int thread = static_cast<int>(threadIdx.x), i = thread % n,
              own = SL_MIN(thread / n, pixels - 1);
    const int column = static_cast<int>(blockIdx.x) % blocks * pixels + own;
    const bool writes = thread < pixels * n && column < m.width;
    const size_t y = blockIdx.x / blocks, x = SL_MIN(column, m.width - 1), width = m.width;
    exchange share = {places, own * n, 0};

    matrix_row<MOST> row = {{}, n};
    terms += y * n * m.span * n + i;
    for (int t = 0; t < m.span; t++) {
        const complex wave = as_complex(m.across)[t * width + x];
        row.for_columns([&](int j) {
            const int own_term = (j * m.span + t) * n;
            row.at[j] = add_product(row.at[j], terms[own_term], wave);
        });
    }
    complex *first = as_complex(m.first) + (static_cast<size_t>(i) * m.height + y) * width + x;
    complex z = writes ? *first : complex{};
    if (z.at[0] == 0 && z.at[1] == 0)
        z.at[0] = SL_FAINT_START;
    const float value = iterate(row, z, m.iterations, share);
    z = (value > 0 ? 1 / value : 0) * z;
    if (writes)
        *first = z;
    if (y % m.stride != 0)
        return;
    const complex *u = share(z);
    row.for_columns(
        [&](int j) { row.at[j] = add_product(row.at[j], -value * z, conjugate(u[j])); });
    sincospif(sl_second_phase(i) / static_cast<float>(SL_PI), &z.at[1], &z.at[0]);
    iterate(row, z, m.iterations, share);
    if (writes)
        as_complex(
            m.second)[(static_cast<size_t>(i) * sl_second_rows(&m) + y / m.stride) * width + x] = z;
}

} // namespace

cudaError_t sl_launch_eigenmaps(const sl_pixel_matrices *m, float *scratch, cudaStream_t stream) {
    const size_t n = m->coils, pixels = THREADS / n;
    if (n > MOST_COILS)
        return cudaErrorInvalidValue;
    LAUNCH_TRY(launch_over(row_terms, m->height * n * n * m->span, stream, typed{scratch}, *m));
    return launch(n <= 16                  ? eigenmaps<16>
                  : n <= MOST_IN_REGISTERS ? eigenmaps<MOST_IN_REGISTERS>
                                           : eigenmaps<MOST_COILS>,
                  m->height * ((m->width + pixels - 1) / pixels), THREADS, stream, *m,
                  typed{scratch});
}
