/* Power iteration at every pixel. A thread takes one, and computes its matrix's entries anew in
 * each iteration: a warp shares the coefficients of its row, which stay in cache, while the
 * matrices of a slice would take 200 MB. So any number of coils fits. */
#include "kernels/complex.cuh"

namespace {

/* One pixel's values, by coil. */
struct vector {
    float *values;
    size_t lead;

    __device__ complex operator[](int coil) const {
        return load<2>(values + 2 * lead * coil);
    }

    __device__ void set(int coil, complex z) const {
        store(values + 2 * lead * coil, z);
    }
};

struct pixel_matrix {
    const float *row; /* [coils, coils, span] */
    complex waves[SL_MAX_SPAN];
    int coils, span;

    __device__ complex row_times(int i, vector v) const {
        const float *terms = row + size_t{2} * i * coils * span;
        complex sum = {};
        for (int j = 0; j < coils; j++, terms += size_t{2} * span) {
            complex entry = {};
#pragma unroll
            for (int t = 0; t < SL_MAX_SPAN; t++)
                if (t < span)
                    entry = entry + load<2>(terms + size_t{2} * t) * waves[t];
            sum = sum + entry * v[j];
        }
        return sum;
    }
};

/* On the matrix less value * u u'. Leaves v with unit norm and `next` as v times its eigenvalue,
 * which it returns. */
__device__ float iterate(const pixel_matrix &m, vector v, vector next, int iterations, float value,
                         vector u) {
    float norm = 0;
    for (int iteration = 0; iteration < iterations; iteration++) {
        complex along = {};
        for (int i = 0; value != 0 && i < m.coils; i++)
            along = along + conjugate(u[i]) * v[i];
        float energy = 0;
        for (int i = 0; i < m.coils; i++) {
            const complex z = m.row_times(i, v) - value * along * u[i];
            energy += z.at[0] * z.at[0] + z.at[1] * z.at[1];
            next.set(i, z);
        }
        norm = sqrtf(energy);
        for (int i = 0; i < m.coils; i++)
            v.set(i, (norm > 0 ? 1 / norm : 0) * next[i]);
    }
    return norm;
}

__global__ void eigenmaps(sl_pixel_matrices m, const float *rows, float *scratch) {
    const size_t width = m.width, pixels = m.height * width;
    FOR_EACH(i, pixels) {
        const size_t y = i / width, x = i % width;
        pixel_matrix matrix = {rows + 2 * y * m.coils * m.coils * m.span, {}, m.coils, m.span};
#pragma unroll
        for (int t = 0; t < SL_MAX_SPAN; t++)
            if (t < m.span)
                matrix.waves[t] = load<2>(m.across + 2 * (t * width + x));
        const vector first = {m.first + 2 * i, pixels}, spare = {scratch + 2 * i, pixels};
        for (int c = 0; c < m.coils; c++)
            if (first[c].at[0] == 0 && first[c].at[1] == 0)
                first.set(c, {{SL_FAINT_START, 0}});
        const float value = iterate(matrix, first, spare, m.iterations, 0, first);
        if (y % m.stride != 0)
            continue;
        for (int c = 0; c < m.coils; c++)
            spare.set(c, {{cosf(sl_second_phase(c)), sinf(sl_second_phase(c))}});
        const vector second = {m.second + 2 * (y / m.stride * width + x),
                               sl_second_rows(&m) * width};
        iterate(matrix, spare, second, m.iterations, value, first);
    }
}

} // namespace

cudaError_t sl_launch_eigenmaps(const sl_pixel_matrices *m, const float *rows, float *scratch,
                                cudaStream_t stream) {
    return launch_over(eigenmaps, static_cast<size_t>(m->height) * m->width, stream, *m, rows,
                       scratch);
}
