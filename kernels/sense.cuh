/* What the kernels of the encoding share. A block takes one row of one sample, and goes through the
 * coils a few at a time. Neighbouring blocks take the same row of the maps, which they then find in
 * cache. A thread has a few columns of the field of view, with the pixels that land on them. */
#pragma once

#include "kernels/fft.cuh"

/* Calls work(pixel) for those of a row that land on a column. */
template <typename F> __device__ void for_pixels_on(sl_sense_maps e, int column, F work) {
#pragma unroll 1
    for (int pixel = column + e.wing; pixel >= 0;
         pixel = pixel == column + e.wing ? sl_wing_column(e, column) : -1)
        work(pixel);
}

template <typename S> struct image_row {
    sl_sense_maps e;
    int y, sample, coils;
    unsigned top, plane; /* in the maps. Unsigned indices take half the instructions. */
    size_t start;        /* of the row in a batch of images */

    __device__ explicit image_row(sl_sense_rows s)
        : e(s.encoding), y(static_cast<int>(blockIdx.x) / s.batch),
          sample(static_cast<int>(blockIdx.x) % s.batch), coils(e.kept ? e.kept[y] : e.coils),
          top(y * sl_unfolded_width(e)), plane(e.height * sl_unfolded_width(e)),
          start(static_cast<size_t>(sample) * plane + top) {}

    __device__ complex map(int coil, int pixel) const {
        return as_complex(e.maps)[coil * plane + top + pixel];
    }

    /* seen += what `count` coils from `first` on see of the row x, in one column. */
    __device__ void spread(complex (&seen)[S::ROWS], const complex *x, int first, int count,
                           int column) const {
        for_pixels_on(e, column, [&](int pixel) {
            const complex value = x[pixel];
            FOR_EACH_ROW(c, S, count) seen[c] = add_product(seen[c], map(first + c, pixel), value);
        });
    }

    /* Its adjoint. The first coils overwrite x, and later ones add to it. */
    __device__ void gather(complex *x, const complex (&seen)[S::ROWS], int first, int count,
                           int column) const {
        for_pixels_on(e, column, [&](int pixel) {
            complex sum = first ? x[pixel] : complex{};
            FOR_EACH_ROW(c, S, count)
            sum = add_product(sum, conjugate(map(first + c, pixel)), seen[c]);
            x[pixel] = sum;
        });
    }
};

inline size_t row_blocks(sl_sense_rows s) {
    return static_cast<size_t>(s.batch) * s.encoding.height;
}
