/* Picking the best candidate, and fetching its data, without the host learning which it is. */
#include "kernels/common.cuh"

namespace {

struct entry {
    double score;
    int index; /* -1 for none */
};

__device__ entry better(entry a, entry b) {
    if (a.index < 0 || b.index < 0)
        return a.index < 0 ? b : a;
    return a.score > b.score || (a.score == b.score && a.index < b.index) ? a : b;
}

__global__ void pick(int *index, double *score, int *taken, const double *scores, size_t terms,
                     int count) {
    __shared__ entry best[THREADS];
    const int thread = static_cast<int>(threadIdx.x);
    entry own = {0, -1};
    for (int j = thread; j < count; j += THREADS) {
        double sum = 0;
        for (size_t term = 0; term < terms; term++)
            sum += scores[term * count + j];
        if (!taken[j])
            own = better(own, {isnan(sum) ? -HUGE_VAL : sum, j});
    }
    best[thread] = own;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (thread < half)
            best[thread] = better(best[thread], best[thread + half]);
    }
    if (thread == 0) {
        *index = best[0].index;
        *score = best[0].score;
        taken[best[0].index] = 1;
    }
}

__global__ void gather(float *to, const float *from, const int *index, size_t n, size_t batch,
                       size_t count, size_t size) {
    FOR_EACH(i, batch * n * size) {
        to[i] = from[(i / size / n * count + index[i / size % n]) * size + i % size];
    }
}

} // namespace

cudaError_t sl_launch_pick(int *index, double *score, int *taken, const double *scores, int terms,
                           int count, cudaStream_t stream) {
    return launch(pick, 1, THREADS, stream, index, score, taken, scores, terms, count);
}

cudaError_t sl_launch_gather(float *to, const float *from, const int *index, int n, int batch,
                             int count, size_t size, cudaStream_t stream) {
    return launch_over(gather, size * n * batch, stream, to, from, index, n, batch, count, size);
}
