/* Our side of bench/speed.py: worker JOB DEVICE PRECISION PRIOR INPUT FOLDER.
 *
 * It prepares the job and prints a line of JSON. Each line that it then reads has it do the job
 * once, write FOLDER/answer.npy, and print the seconds.
 */
#include "core/choice.h"
#include "design/lines.h"
#include "io/npy.h"
#include "io/output.h"
#include "modality/ct/operator.h"
#include "modality/mri/operator.h"
#include "prior/denoiser.h"
#include "sampler/sampler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { JOB = 1, DEVICE, PRECISION, PRIOR, INPUT, FOLDER, ARGUMENTS };
enum { CLOUD = 8, ADDED_LINES = 16 };

static sl_error error;
static sl_pool pool = {.error = &error};
static char **words;
static sl_problem problem;
static sl_tensors inputs;
static float *answer;
static size_t answer_size;

static void check(void) {
    if (error.status != SL_OK) {
        fprintf(stderr, "error: %s\n", error.message);
        exit(1);
    }
}

static const sl_tensor *input(const char *name) {
    const sl_tensor *tensor = sl_tensors_find(&inputs, name);
    if (tensor)
        return tensor;
    fprintf(stderr, "error: %s lacks %s\n", words[INPUT], name);
    exit(1);
}

static float *on_device(const char *name) {
    return sl_to_device(&pool, problem.backend, input(name)->values, input(name)->count,
                        sizeof(float));
}

static void reserve_answer(size_t size) {
    answer_size = size;
    answer = SL_DEVICE_NEW(&pool, problem.backend, float, size);
    check();
}

static void serve(void (*work)(void), const char *facts) {
    SL_DO(problem.backend, wait);
    check();
    printf("{%s}\n", facts);
    for (char line[8]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        SL_SCOPED_POOL(files, &error);
        const double start = sl_now();
        work();
        SL_DO(problem.backend, wait);
        const double seconds = sl_now() - start;
        sl_named_bytes file = {"answer.npy"};
        const float *host = sl_to_host(&files, problem.backend, answer, answer_size, sizeof(float));
        check();
        sl_npy_encode(&files, host, &answer_size, 1, &file.bytes);
        sl_folder_write(&error, words[FOLDER], &file, 1);
        check();
        printf("{\"seconds\": %g}\n", seconds);
    }
}

static struct {
    sl_denoiser *denoiser;
    const float *x, *v;
    size_t step;
} passes;

static void pass_through_network(void) {
    for (size_t at = 0; at < answer_size / 2; at += passes.step) {
        sl_denoise(passes.denoiser, answer + at, passes.x + at);
        sl_denoise_gradient(passes.denoiser, answer + answer_size / 2 + at, passes.v + at);
    }
}

/* The output and the input gradient, in the batches that a sampler would take. */
static void network_job(void) {
    const size_t *sides = input("x")->shape;
    const int count = (int)sides[0];
    sl_network_key key = {problem.prior,
                          {count, (int)sides[1], (int)sides[2], (int)sides[3], problem.precision},
                          true};
    sl_network network;
    sl_network_plan(&pool, problem.backend, key, &network);
    check();
    while (count % key.input.batch != 0 || key.input.batch > sl_network_cached_batch(&network))
        key.input.batch--;
    const double time = input("time")->values[0];
    const sl_level level = problem.prior->schedule.length ? (sl_level){time, 1, 0, 1}
                                                          : sl_prior_level(problem.prior, time);
    if (!sl_network_plan(&pool, problem.backend, key, &network) &&
        !sl_network_prepare(&pool, &network))
        sl_denoiser_create(&pool, &network, &level, 1, &passes.denoiser);
    passes.x = on_device("x");
    passes.v = on_device("v");
    passes.step = sl_size(key.input);
    reserve_answer(2 * input("x")->count);
    sl_denoiser_select(passes.denoiser, 0);
    serve(pass_through_network,
          sl_format(&pool, "\"operations\": %g, \"planned\": %zu",
                    count * sl_graph_operations(&network.graph, true), network.plan.bytes));
}

static sl_lines first_lines(sl_pool *owner) {
    sl_lines lines;
    sl_lines_create(owner, problem.image.width, 0, problem.image.width, &lines);
    check();
    for (size_t i = 0; i < input("lines")->count; i++)
        sl_lines_take(&lines, (int)input("lines")->values[i]);
    return lines;
}

static void set_up_mri(void) {
    const size_t *sides = input("maps")->shape;
    const sl_coils maps = {(float complex *)input("maps")->values, (int)sides[0], (int)sides[1],
                           (int)sides[2]};
    sl_operator *op = NULL;
    sl_mri_create(&pool, sl_coils_to_device(&pool, problem.backend, maps), SL_MRI_HYBRID, &op);
    sl_fourier_to_hybrid(&error, (sl_coils){(float complex *)input("kspace")->values, maps.coils,
                                            maps.height, maps.width});
    check();
    problem = (sl_problem){
        problem.backend,     problem.prior, op->image,         op,
        on_device("kspace"), 0.01,          problem.precision, sl_network_cache_new(&pool)};
    const sl_lines lines = first_lines(&pool);
    op->select(op, lines.order, lines.count);
    reserve_answer((CLOUD + 1) * sl_size(op->image));
    SL_DO(problem.backend, combine, answer, answer_size, (sl_sum){0});
}

static void draw(sl_sampler sampler, int first, int count) {
    sl_draw(
        &problem,
        &(sl_sampling){sampler, count, {.sample = first}, "samples", NULL, &(sl_evaluations){0}},
        answer + first * sl_size(problem.image));
    check();
}

static void follow_protocol(void) {
    const float *steps = input("steps")->values;
    draw((sl_sampler){SL_SAMPLER_DPS, (int)steps[0], 10, 0.004, .guidance = 1}, 0, CLOUD);
    draw((sl_sampler){SL_SAMPLER_DPS, (int)steps[1], 10, 0.004, .guidance = 1}, CLOUD, 1);
}

static void protocol_job(void) {
    set_up_mri();
    const float *steps = input("steps")->values;
    sl_graph graph;
    sl_prior_graph(&pool, problem.prior, problem.image, &graph);
    check();
    const double passes_taken = CLOUD * (steps[0] - 1) + steps[1] - 1;
    serve(follow_protocol,
          sl_format(&pool, "\"operations\": %g", passes_taken * sl_graph_operations(&graph, true)));
}

typedef struct {
    sl_context *context;
    sl_prior *prior;
    sl_scan *scan;
} inputs_of_api;

static void require(const inputs_of_api *in, bool failed) {
    if (failed)
        sl_fail(&error, SL_BAD_INPUT, "%s", sl_message(in->context));
    check();
}

static inputs_of_api load_inputs(void) {
    inputs_of_api in = {sl_context_new()};
    require(&in, sl_set(in.context, "device", words[DEVICE]) ||
                     sl_set(in.context, "precision", words[PRECISION]) ||
                     sl_prior_load(in.context, words[PRIOR], &in.prior) ||
                     sl_scan_load(in.context, words[INPUT], &in.scan));
    return in;
}

static void free_inputs(inputs_of_api in) {
    sl_scan_free(in.scan);
    sl_prior_free(in.prior);
    sl_context_free(in.context);
}

static inputs_of_api held;

static void choose_once(void) {
    sl_result *result = NULL;
    float lines[ADDED_LINES];
    require(&held, sl_next(held.context, held.prior, held.scan, &result));
    for (int i = 0; i < ADDED_LINES; i++)
        lines[i] = (float)sl_result_number(result, sl_format(&pool, "lines.%d", i));
    SL_DO(problem.backend, upload, answer, lines, sizeof lines);
    sl_result_free(result);
}

/* What a caller of sl_next waits for, once the device is open: calibration, cloud and selection.
 * With one sample it predicts no error. */
static void round_job(void) {
    held = load_inputs();
    require(&held, sl_set(held.context, "add", sl_format(&pool, "%d", ADDED_LINES)) ||
                       sl_set(held.context, "samples", "1") ||
                       sl_hold_device(held.context, held.prior));
    reserve_answer(ADDED_LINES);
    serve(choose_once, "");
    free_inputs(held);
}

/* From the files to the figure, with every default. */
static void run_whole(void) {
    const inputs_of_api in = load_inputs();
    sl_result *result = NULL;
    size_t shape[4];
    require(&in, sl_run(in.context, in.prior, in.scan, &result));
    const float *image = sl_result_array(result, "recon", shape);
    if (!answer)
        reserve_answer(shape[0] * shape[1]);
    SL_DO(problem.backend, upload, answer, image, sizeof(float) * answer_size);
    sl_result_free(result);
    free_inputs(in);
}

static void run_job(void) {
    serve(run_whole, "");
}

static const float *ct_input;

static void project(void) {
    problem.op->forward(problem.op, answer, ct_input, 1);
}

static void backproject(void) {
    problem.op->adjoint(problem.op, answer, ct_input, 1);
}

static void ct_job(void) {
    const bool back = strcmp(words[JOB], "backproject") == 0;
    const size_t *sides = input("image")->shape;
    const int count = (int)input("sinogram")->shape[0];
    double *degrees = SL_NEW(&pool, double, count);
    int *all = SL_NEW(&pool, int, count);
    sl_operator *op = NULL;
    check();
    for (int j = 0; j < count; j++) {
        degrees[j] = 180.0 * j / count;
        all[j] = j;
    }
    sl_ct_create(&pool, problem.backend, (sl_shape){1, (int)sides[0], (int)sides[1], 1},
                 (sl_beam){degrees, count, (int)sides[1]}, &op);
    reserve_answer(input(back ? "image" : "sinogram")->count);
    op->select(op, all, count);
    problem.op = op;
    ct_input = on_device(back ? "sinogram" : "image");
    serve(back ? backproject : project, "");
}

static int side;

static void multiply_matrices(void) {
    const sl_matrices ones = {answer + (size_t)side * side, side};
    SL_DO(problem.backend, gemm, &(sl_gemm){answer, side, 0, ones, ones, side, side, side, 1, 1});
}

static void product_job(void) {
    side = (int)input("side")->values[0];
    reserve_answer((size_t)2 * side * side);
    SL_DO(problem.backend, combine, answer, answer_size, (sl_sum){0});
    SL_DO(problem.backend, add_noise, answer, 1, answer_size, 1, (sl_noise){0});
    serve(multiply_matrices, sl_format(&pool, "\"operations\": %g", 2 * pow(side, 3)));
}

int main(int count, char **arguments) {
    /* For the first two we open a prior, and for the first five a file of tensors. */
    static void (*const JOBS[])(void) = {network_job, protocol_job, product_job, ct_job,
                                         ct_job,      run_job,      round_job};
    static const char NAMES[] = "network|protocol|product|project|backproject|run|round";
    const int job = count == ARGUMENTS ? sl_choice_index(NAMES, arguments[JOB]) : -1;
    if (job < 0) {
        fputs("error: this program is for bench/speed.py\n", stderr);
        return 2;
    }
    words = arguments;
    sl_prior *prior = NULL;
    sl_bytes file;
    problem.precision = strcmp(words[PRECISION], "bf16") == 0 ? SL_BF16 : SL_F32;
    sl_device_open(&pool, words[DEVICE], 0, &problem.backend);
    if (job < 2)
        sl_prior_open(&error, words[PRIOR], &prior);
    if (job < 5 && !sl_file_map(&pool, words[INPUT], &file))
        sl_safetensors_parse(&pool, file, words[INPUT], &inputs);
    check();
    problem.prior = prior;
    JOBS[job]();
    sl_pool_release(&pool);
    sl_prior_free(prior);
    return 0;
}
