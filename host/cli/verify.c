#include "cli/cli.h"

#include <stdio.h>

static int verify(job *j) {
    REQUIRE(j, sl_prior_load(j->context, j->operands[0], &j->prior));
    REQUIRE(j, sl_verify(j->context, j->prior, j->operands[1], &j->result));
    const double tolerance = sl_result_number(j->result, "tolerance");
    const double output = sl_result_number(j->result, "output_error");
    const double gradient = sl_result_number(j->result, "gradient_error");
    printf("output error   %.2e\ngradient error %.2e\n", output, gradient);
    if (sl_result_number(j->result, "passed") != 1) {
        fflush(stdout);
        return complain(EXIT_FAILED, "the %s differs by more than the tolerance of %g",
                        output <= tolerance ? "gradient" : "output", tolerance);
    }
    printf("passed at a tolerance of %g\n", tolerance);
    return EXIT_DONE;
}

const command VERIFY = {.name = "verify",
                        .operands = "PRIOR CASE",
                        .summary = "Compare a prior's output and gradient with a case.safetensors",
                        .least_operands = 2,
                        .most_operands = 2,
                        .settings = SL_FOR_VERIFY,
                        .work = verify};
