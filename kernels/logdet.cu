/* The factorisations of the rule `logdet`. A block takes a candidate, and its threads share a row.
 * Ranks are small, so a block is one warp. */
#include "kernels/common.cuh"

namespace {

#define FOR_EACH_LANE(i, first, end)                                                               \
    for (size_t i = (first) + threadIdx.x; (i) < (end); (i) += WARP)

/* Outer-product Cholesky with diagonal pivoting. It stops at the rounding level of the float gram,
 * and leaves the remaining rows zero. Every thread finds the same pivot. */
__global__ void gram_roots(double *roots, const float *grams, size_t n, double *scratch) {
    const float *gram = grams + blockIdx.x * n * n;
    double *root = roots + blockIdx.x * n * n, *rest = scratch + blockIdx.x * n * n, trace = 0;
    FOR_EACH_LANE(i, 0, n * n) {
        rest[i] = gram[i];
        root[i] = 0;
    }
    for (size_t i = 0; i < n; i++)
        trace += gram[i * n + i];
    for (double *v = root; v < root + n * n; v += n) {
        __syncthreads();
        size_t pivot = 0;
        for (size_t i = 1; i < n; i++)
            if (rest[i * n + i] > rest[pivot * n + pivot])
                pivot = i;
        const double top = rest[pivot * n + pivot];
        if (!(top > SL_GRAM_FLOOR * trace))
            break;
        FOR_EACH_LANE(i, 0, n) {
            v[i] = rest[pivot * n + i] / sqrt(top);
        }
        __syncthreads();
        for (size_t row = 0; row < n; row++) {
            FOR_EACH_LANE(i, 0, n) {
                rest[row * n + i] -= v[row] * v[i];
            }
        }
    }
}

/* R'R += v v' for each row v of the root, by Givens rotations. */
__device__ void update_factor(double *factor, const double *root, size_t n, double *v) {
    for (size_t row = 0; row < n; row++) {
        FOR_EACH_LANE(i, 0, n) {
            v[i] = root[row * n + i];
        }
        for (double *r = factor, *pivot = v; pivot < v + n; r += n, pivot++) {
            const size_t k = pivot - v;
            __syncthreads();
            const double length = sqrt(r[k] * r[k] + *pivot * *pivot);
            const double cosine = r[k] / length, sine = *pivot / length;
            __syncthreads();
            FOR_EACH_LANE(i, k, n) {
                const double old = r[i];
                r[i] = cosine * old + sine * v[i];
                v[i] = cosine * v[i] - sine * old;
            }
        }
        __syncthreads();
    }
}

__global__ void logdet_score(double *scores, const double *factor, const double *roots, size_t n,
                             double *scratch) {
    double *own = scratch + blockIdx.x * (n + 1) * n, score = 0;
    FOR_EACH_LANE(i, 0, n * n) {
        own[i] = factor[i];
    }
    update_factor(own, roots + blockIdx.x * n * n, n, own + n * n);
    FOR_EACH_LANE(k, 0, n) {
        score += 2 * log(own[k * n + k]);
    }
    score = warp_sum(score);
    if (threadIdx.x == 0)
        scores[blockIdx.x] = score;
}

__global__ void logdet_absorb(double *factor, const double *roots, const int *index, size_t n,
                              double *scratch) {
    update_factor(factor, roots + *index * n * n, n, scratch);
}

} // namespace

cudaError_t sl_launch_gram_roots(double *roots, const float *grams, int count, int n,
                                 double *scratch, cudaStream_t stream) {
    return launch(gram_roots, count, WARP, stream, roots, grams, n, scratch);
}

cudaError_t sl_launch_logdet_score(double *scores, const double *factor, const double *roots,
                                   int count, int n, double *scratch, cudaStream_t stream) {
    return launch(logdet_score, count, WARP, stream, scores, factor, roots, n, scratch);
}

cudaError_t sl_launch_logdet_absorb(double *factor, const double *roots, const int *index, int n,
                                    double *scratch, cudaStream_t stream) {
    return launch(logdet_absorb, 1, WARP, stream, factor, roots, index, n, scratch);
}
