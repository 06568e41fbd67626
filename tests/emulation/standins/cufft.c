/* cuFFT's batched complex transforms, as its manual describes them: the outermost side first, the
 * direction as the exponent's sign, and no normalisation either way. */
#include "tests/emulation/emulator.h"

#include <cufft.h>
#include <fftw3.h>
#include <math.h>

enum { MOST_PLANS = 64, MOST_RANK = 3 };

typedef struct {
    int rank, sides[MOST_RANK], size, batch; /* a rank of 0 marks a free handle */
    cudaStream_t stream;
    int card;
} fft_plan;

typedef struct {
    cufftHandle plan;
    fftwf_complex *in, *out;
    int sign;
} transform;

static fft_plan plans[MOST_PLANS];

/* Another host thread may be planning a transform of its own. */
__attribute__((constructor)) static void share_fftw(void) {
    fftwf_make_planner_thread_safe();
}

static bool is_plan(cufftHandle plan) {
    return plan > 0 && plan < MOST_PLANS && plans[plan].rank;
}

cufftResult cufftGetVersion(int *version) {
    *version = CUFFT_VERSION;
    return CUFFT_SUCCESS;
}

cufftResult cufftPlanMany(cufftHandle *plan, int rank, int *n, int *inembed, int istride, int idist,
                          int *onembed, int ostride, int odist, cufftType type, int batch) {
    EMULATOR_LOCK;
    emulator_forbid_in_capture("cufftPlanMany");
    EMULATOR_REQUIRE(type == CUFFT_C2C && !inembed && !onembed,
                     "only packed complex transforms are emulated");
    if (rank < 1 || rank > MOST_RANK || batch < 1)
        return CUFFT_INVALID_SIZE;
    fft_plan made = {.rank = rank, .size = 1, .batch = batch, .card = emulator_card()};
    for (int i = 0; i < rank; i++) {
        if (n[i] < 1)
            return CUFFT_INVALID_SIZE;
        made.size *= made.sides[i] = n[i];
    }
    for (*plan = 1; plans[*plan].rank; ++*plan)
        EMULATOR_REQUIRE(*plan + 1 < MOST_PLANS, "cuFFT plans are leaking");
    plans[*plan] = made;
    emulator_count(emulator_stage(), EMULATOR_ALLOCATIONS, 1); /* its tables and work area */
    return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
    if (!is_plan(plan))
        return CUFFT_INVALID_PLAN;
    plans[plan].stream = stream;
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle plan) {
    EMULATOR_LOCK;
    if (!is_plan(plan))
        return CUFFT_INVALID_PLAN;
    emulator_require_card(plans[plan].card, "a cuFFT plan");
    plans[plan].rank = 0;
    return CUFFT_SUCCESS;
}

static void run_transform(void *arguments) {
    const transform *t = arguments;
    EMULATOR_REQUIRE(is_plan(t->plan), "a cuFFT plan was destroyed before its work ran");
    const fft_plan *p = &plans[t->plan];
    fftwf_plan plan = fftwf_plan_many_dft(p->rank, p->sides, p->batch, t->in, NULL, 1, p->size,
                                          t->out, NULL, 1, p->size, t->sign, FFTW_ESTIMATE);
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex *idata, cufftComplex *odata,
                         int direction) {
    if (!is_plan(plan))
        return CUFFT_INVALID_PLAN;
    if (direction != CUFFT_FORWARD && direction != CUFFT_INVERSE)
        return CUFFT_INVALID_VALUE;
    emulator_require_card(plans[plan].card, "a cuFFT plan");
    const size_t bytes = sizeof *idata * plans[plan].size * plans[plan].batch;
    emulator_require_device(idata, bytes, sizeof *idata, "cuFFT's input");
    emulator_require_device(odata, bytes, sizeof *odata, "cuFFT's output");
    transform t = {plan, (fftwf_complex *)idata, (fftwf_complex *)odata, direction};
    const double points = (double)plans[plan].size * plans[plan].batch;
    emulator_charge((emulator_cost){2 * (double)bytes, 5 * points * log2(plans[plan].size)});
    emulator_enqueue(
        plans[plan].stream,
        (emulator_work){run_transform, &t, sizeof t, {plans[plan].size, plans[plan].batch}});
    return CUFFT_SUCCESS;
}
