/* Patches of calibration data span a subspace. Projecting every patch of k-space onto it is a
 * convolution, so in the image it is a coils x coils matrix at each pixel, whose top eigenvector is
 * the coil map there. */
#include "modality/mri/espirit.h"

#include "core/portable.h"
#include "core/simd.h"
#include "protocol/tuning.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <omp.h>
#include <string.h>

enum { LANES = 16 }; /* pixels whose eigenvectors are found side by side */

typedef struct {
    int top, left, rows, columns; /* the calibration region */
    int kernel_rows, kernel_columns;
    int coils, size; /* a patch is [coils, kernel_rows, kernel_columns] */
} region;

/* The projector [size, size] onto the patches' subspace; its upper triangle. */
static float complex *projector(sl_pool *pool, sl_coils kspace, region r, double noise) {
    const int down = r.rows - r.kernel_rows + 1, across = r.columns - r.kernel_columns + 1;
    const int patches = down * across, rank = SL_MIN(patches, r.size);
    float complex *matrix = SL_NEW(pool, float complex, (size_t)patches *r.size);
    float complex *vectors = SL_NEW(pool, float complex, (size_t)rank *r.size);
    float complex *rest = SL_NEW(pool, float complex, (size_t)rank *patches);
    float complex *result = SL_NEW(pool, float complex, (size_t)r.size *r.size);
    float *values = SL_NEW(pool, float, rank);
    if (!values)
        return NULL;
    const int taps = r.kernel_rows * r.kernel_columns;
    for (int p = 0; p < patches; p++) {
        for (int i = 0; i < r.size; i++) {
            const size_t y = r.top + p / across + i % taps / r.kernel_columns;
            const size_t x = r.left + p % across + i % r.kernel_columns;
            matrix[(size_t)p * r.size + i] =
                kspace.values[i / taps * sl_coil_size(kspace) + y * kspace.width + x];
        }
    }
    if (LAPACKE_cgesdd(LAPACK_COL_MAJOR, 'S', r.size, patches, matrix, r.size, values, vectors,
                       r.size, rest, rank) != 0) {
        sl_fail(pool->error, SL_DIVERGED, "LAPACK could not factor the calibration data");
        return NULL;
    }
    int kept = 1;
    const double of_noise = noise * sqrt(2) * (sqrt(patches) + sqrt(r.size));
    while (kept < rank &&
           values[kept] > fmax(sqrtf(SL_TUNED.espirit_threshold) * values[0], of_noise))
        kept++;
    cblas_cherk(CblasColMajor, CblasUpper, CblasNoTrans, r.size, kept, 1, vectors, r.size, 0,
                result, r.size);
    return result;
}

/* The convolution [2 kernel_rows - 1, coils, coils, 2 kernel_columns - 1] that averages the
 * projections of all the patches over a point. */
static float complex *convolution(sl_pool *pool, const float complex *projection, region r) {
    const int taps = r.kernel_rows * r.kernel_columns, span = 2 * r.kernel_columns - 1;
    float complex *kernel =
        SL_NEW(pool, float complex, (size_t)(2 * r.kernel_rows - 1) * r.coils * r.coils * span);
    for (int i = 0; kernel && i < r.size; i++) {
        for (int j = 0; j < r.size; j++) {
            const size_t dy =
                i % taps / r.kernel_columns - j % taps / r.kernel_columns + r.kernel_rows - 1;
            const size_t dx = i % r.kernel_columns - j % r.kernel_columns + r.kernel_columns - 1;
            const float complex entry = i <= j ? projection[(size_t)j * r.size + i]
                                               : conjf(projection[(size_t)i * r.size + j]);
            kernel[((dy * r.coils + i / taps) * r.coils + j / taps) * span + dx] +=
                entry / (float)taps;
        }
    }
    return kernel;
}

/* The centred inverse transform's factor from an offset in k-space to position j of n. */
static float complex wave(int offset, int j, int n) {
    const int centred = j - n / 2;
    return (float complex)cexp(2 * SL_PI * I * offset * centred / n);
}

typedef struct {
    float re[LANES], im[LANES];
} lanes;

/* sum += a b, lane by lane. */
SL_INLINE void add_product(lanes *restrict sum, const lanes *a, const lanes *b) {
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
        sum->re[l] += a->re[l] * b->re[l] - a->im[l] * b->im[l];
        sum->im[l] += a->re[l] * b->im[l] + a->im[l] * b->re[l];
    }
}

/* matrix [pairs] = the sum over offsets of row [pairs, span] times waves [span]. */
SL_VECTORISED static void evaluate(lanes *matrix, const float complex *row, const lanes *waves,
                                   int pairs, int span) {
    for (int pair = 0; pair < pairs; pair++) {
        lanes sum = {0}, factor;
        for (int dx = 0; dx < span; dx++, row++) {
            for (int l = 0; l < LANES; l++) {
                factor.re[l] = crealf(*row);
                factor.im[l] = cimagf(*row);
            }
            add_product(&sum, &factor, &waves[dx]);
        }
        matrix[pair] = sum;
    }
}

/* Power iteration. The matrices are positive semi-definite, so the result keeps a real, positive
 * product with the start: that fixes its phase. */
SL_VECTORISED static void iterate(lanes *v, lanes *next, const lanes *matrix, int coils) {
    for (int iteration = 0; iteration < SL_TUNED.espirit_iterations; iteration++) {
        float scale[LANES] = {0};
        for (int i = 0; i < coils; i++) {
            lanes sum = {0};
            for (int j = 0; j < coils; j++)
                add_product(&sum, &matrix[i * coils + j], &v[j]);
            next[i] = sum;
            for (int l = 0; l < LANES; l++)
                scale[l] += sum.re[l] * sum.re[l] + sum.im[l] * sum.im[l];
        }
        for (int l = 0; l < LANES; l++)
            scale[l] = scale[l] > 0 ? 1 / sqrtf(scale[l]) : 0;
        for (int i = 0; i < coils; i++) {
            for (int l = 0; l < LANES; l++) {
                v[i].re[l] = next[i].re[l] * scale[l];
                v[i].im[l] = next[i].im[l] * scale[l];
            }
        }
    }
}

/* After `iterate`, next is v times its eigenvalue. Takes that pair out of the matrices, and marks
 * the lanes that still have an eigenvalue near 1. */
static void find_folds(bool *folded, lanes *v, lanes *next, lanes *matrix, int coils) {
    for (int j = 0; j < coils; j++) {
        for (int l = 0; l < LANES; l++)
            v[j].re[l] = -v[j].re[l];
        for (int i = 0; i < coils; i++)
            add_product(&matrix[i * coils + j], &next[i], &v[j]);
        for (int l = 0; l < LANES; l++) {
            v[j].re[l] = cosf((float)(j * j));
            v[j].im[l] = sinf((float)(j * j));
        }
    }
    iterate(v, next, matrix, coils);
    for (int l = 0; l < LANES; l++) {
        float square = 0;
        for (int i = 0; i < coils; i++)
            square += next[i].re[l] * next[i].re[l] + next[i].im[l] * next[i].im[l];
        folded[l] = square > SL_TUNED.fold_eigenvalue * SL_TUNED.fold_eigenvalue;
    }
}

typedef struct {
    double all, folded;
} row_energy;

typedef struct {
    float complex *row; /* [coils, coils, span] */
    lanes *work;        /* [coils + 2, coils] */
} row_scratch;

/* Replaces row y of the smooth coil images by the maps. */
static row_energy solve_row(const sl_eigenmaps *sets, int y, const float complex *kernel,
                            const lanes *waves, region r, row_scratch s) {
    const sl_coils maps = sets->first;
    const int span = 2 * r.kernel_columns - 1, pairs = r.coils * r.coils;
    const size_t row_size = (size_t)pairs * span;
    memset(s.row, 0, sizeof *s.row * row_size);
    for (int dy = 1 - r.kernel_rows; dy < r.kernel_rows; dy++, kernel += row_size) {
        const float complex factor = wave(dy, y, maps.height);
        for (size_t i = 0; i < row_size; i++)
            s.row[i] += factor * kernel[i];
    }
    row_energy found = {0};
    lanes *v = s.work, *next = v + r.coils, *matrix = next + r.coils;
    for (int x = 0; x < maps.width; x += LANES, waves += span) {
        float complex *pixels = maps.values + (size_t)y * maps.width + x;
        const int count = SL_MIN(LANES, maps.width - x);
        double energy[LANES] = {0};
        bool folded[LANES];
        for (int c = 0; c < r.coils; c++) {
            for (int l = 0; l < LANES; l++) {
                const float complex start = l < count ? pixels[c * sl_coil_size(maps) + l] : 1;
                v[c].re[l] = start == 0 ? 1e-10f : crealf(start);
                v[c].im[l] = cimagf(start);
                energy[l] += creal((double complex)start * conj(start));
            }
        }
        evaluate(matrix, s.row, waves, pairs, span);
        iterate(v, next, matrix, r.coils);
        for (int c = 0; c < r.coils; c++)
            for (int l = 0; l < count; l++)
                pixels[c * sl_coil_size(maps) + l] = v[c].re[l] + I * v[c].im[l];
        if (!sets->second.values && y % SL_TUNED.fold_stride != 0)
            continue;
        find_folds(folded, v, next, matrix, r.coils);
        for (int c = 0; sets->second.values && c < r.coils; c++)
            for (int l = 0; l < count; l++)
                sets->second.values[c * sl_coil_size(maps) + (size_t)y * maps.width + x + l] =
                    next[c].re[l] + I * next[c].im[l];
        for (int l = 0; l < count; l++) {
            found.all += energy[l];
            found.folded += folded[l] * energy[l];
        }
    }
    return found;
}

/* The region's coil images, under a Hann window so that they do not ring. */
static sl_status smooth_images(sl_error *error, sl_coils images, sl_coils kspace, region r) {
    for (int y = 0; y < r.rows; y++) {
        for (int x = 0; x < r.columns; x++) {
            const double window =
                sin(SL_PI * (y + 1) / (r.rows + 1)) * sin(SL_PI * (x + 1) / (r.columns + 1));
            size_t at = (size_t)(r.top + y) * kspace.width + r.left + x;
            for (int c = 0; c < r.coils; c++, at += sl_coil_size(kspace))
                images.values[at] = (float)(window * window) * kspace.values[at];
        }
    }
    return sl_fourier(error, images, true);
}

static int kernel_side(int samples) {
    return SL_MIN(SL_TUNED.espirit_kernel - (samples < SL_TUNED.espirit_few_lines),
                  (samples + 1) / 2);
}

static sl_status find_maps(sl_pool *pool, sl_coils kspace, int rows, int columns, double noise,
                           bool second_set, sl_eigenmaps *maps) {
    SL_SCOPED_POOL(scratch, pool->error);
    region r = {.rows = SL_MIN(rows, SL_TUNED.espirit_region),
                .columns = SL_MIN(columns, SL_TUNED.espirit_region),
                .coils = kspace.coils};
    r.top = kspace.height / 2 - r.rows / 2;
    r.left = kspace.width / 2 - r.columns / 2;
    r.kernel_rows = kernel_side(r.rows);
    r.kernel_columns = kernel_side(r.columns);
    r.size = r.coils * r.kernel_rows * r.kernel_columns;

    const int span = 2 * r.kernel_columns - 1, threads = omp_get_max_threads();
    const size_t row_size = (size_t)r.coils * r.coils * span,
                 work = (size_t)(r.coils + 2) * r.coils;
    *maps = (sl_eigenmaps){sl_coils_like(pool, kspace)};
    if (second_set) {
        maps->second = sl_coils_like(pool, kspace);
        maps->smooth = sl_coils_like(pool, kspace);
    }
    const float complex *kernel = convolution(&scratch, projector(&scratch, kspace, r, noise), r);
    lanes *waves = SL_NEW(&scratch, lanes, (size_t)(kspace.width / LANES + 1) * span);
    row_energy *energies = SL_NEW(&scratch, row_energy, kspace.height);
    const row_scratch all = {SL_NEW(&scratch, float complex, threads *row_size),
                             SL_NEW(&scratch, lanes, threads * work)};
    SL_TRY(pool->error->status);
    SL_TRY(smooth_images(pool->error, maps->first, kspace, r));
    SL_TRY(second_set ? smooth_images(pool->error, maps->smooth, kspace, r) : SL_OK);
    for (int x = 0; x < kspace.width; x++) {
        for (int dx = 0; dx < span; dx++) {
            const float complex factor = wave(dx + 1 - r.kernel_columns, x, kspace.width);
            waves[x / LANES * span + dx].re[x % LANES] = crealf(factor);
            waves[x / LANES * span + dx].im[x % LANES] = cimagf(factor);
        }
    }
#pragma omp parallel for num_threads(threads)
    for (int y = 0; y < kspace.height; y++) {
        const int me = omp_get_thread_num();
        energies[y] = solve_row(maps, y, kernel, waves, r,
                                (row_scratch){all.row + me * row_size, all.work + me * work});
    }
    row_energy sum = {0};
    for (int y = 0; y < kspace.height; y++)
        sum = (row_energy){sum.all + energies[y].all, sum.folded + energies[y].folded};
    maps->folded_fraction = sum.all > 0 ? sum.folded / sum.all : 0;
    return SL_OK;
}

/* Whether the first and the last image row both hold a fair part of the mean row's energy. */
static bool spans_readout(sl_coils hybrid) {
    double first = 0, last = 0, all = 0;
    for (size_t i = 0; i < hybrid.coils * sl_coil_size(hybrid); i++) {
        const size_t y = i / hybrid.width % hybrid.height;
        const double energy = creal((double complex)hybrid.values[i] * conj(hybrid.values[i]));
        all += energy;
        first += y == 0 ? energy : 0;
        last += y + 1 == (size_t)hybrid.height ? energy : 0;
    }
    return fmin(first, last) > SL_TUNED.spanning_energy * all / hybrid.height;
}

/* The maps are periodic, so an object that spans the readout, as a knee does, would seem to fold
 * over at its ends. Empty rows keep them apart. */
sl_status sl_espirit(sl_pool *pool, sl_coils kspace, int rows, int columns, double noise,
                     bool second_set, sl_eigenmaps *maps) {
    SL_SCOPED_POOL(scratch, pool->error);
    const sl_coils hybrid = sl_coils_centre(&scratch, kspace, kspace.height, columns);
    SL_TRY(pool->error->status);
    SL_TRY(sl_fourier_to_hybrid(pool->error, hybrid));
    if (rows < kspace.height || !spans_readout(hybrid))
        return find_maps(pool, kspace, rows, columns, noise, second_set, maps);
    const sl_coils whole = sl_coils_only_centre(&scratch, kspace, rows, columns);
    SL_TRY(pool->error->status);
    SL_TRY(sl_fourier_to_hybrid(pool->error, whole));
    const sl_coils tall = sl_coils_resized(&scratch, whole, rows + rows / 4 * 2, kspace.width);
    SL_TRY(pool->error->status);
    SL_TRY(sl_fourier_from_hybrid(pool->error, tall));
    SL_TRY(find_maps(&scratch, tall, tall.height, columns, noise, second_set, maps));
    maps->first = sl_coils_resized(pool, maps->first, rows, kspace.width);
    if (second_set) {
        maps->second = sl_coils_resized(pool, maps->second, rows, kspace.width);
        maps->smooth = sl_coils_resized(pool, maps->smooth, rows, kspace.width);
    }
    return pool->error->status;
}
