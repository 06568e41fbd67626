#include "cli/cli.h"

#include <stdio.h>

static void summarise(const job *j) {
    const sl_result *r = j->result;
    if (sl_result_number(r, "input.slices") > 1)
        fprintf(stderr, "slice %.0f of 0 to %.0f: ", sl_result_number(r, "input.slice"),
                sl_result_number(r, "input.slices") - 1);
    fprintf(stderr, "%.0f of %.0f lines, PSNR %.2f dB (%.2f over the head), SSIM %.3f, %.1f s\n",
            sl_result_number(r, "settings.budget"), sl_result_number(r, "input.width"),
            sl_result_number(r, "metrics.psnr"), sl_result_number(r, "metrics.psnr_head"),
            sl_result_number(r, "metrics.ssim"), sl_result_number(r, "seconds.total"));
    fprintf(stderr, "the picture is %s/figure.png\n", j->out);
}

static int run(job *j) {
    REQUIRE(j, sl_check_output(j->context, j->out));
    REQUIRE(j, sl_scan_load(j->context, j->operands[0], &j->scan));
    REQUIRE(j, sl_prior_load(j->context, j->prior_folder, &j->prior));
    REQUIRE(j, sl_run(j->context, j->prior, j->scan, &j->result));
    REQUIRE(j, sl_result_write(j->context, j->result, j->out));
    if (!j->quiet)
        summarise(j);
    return EXIT_DONE;
}

const command RUN = {.name = "run",
                     .operands = "DATA --out DIR",
                     .summary = "Simulate an acquisition from k-space or an image, and reconstruct",
                     .least_operands = 1,
                     .most_operands = 1,
                     .settings = SL_FOR_RUN | SL_FOR_SCAN,
                     .writes = true,
                     .work = run};
