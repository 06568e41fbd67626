#include "cli/cli.h"

static int calibrate(job *j) {
    REQUIRE(j, sl_prior_load(j->context, j->prior_folder, &j->prior));
    REQUIRE(j,
            sl_calibrate(j->context, j->prior, j->operands, j->operand_count, j->out, &j->result));
    if (!j->quiet)
        remark("from %.0f slices, the interval is multiplied by %.3f and the predicted error by "
               "%.3f: use it as --prior %s",
               sl_result_number(j->result, "slices"),
               sl_result_number(j->result, "interval_factor"),
               sl_result_number(j->result, "error_factor"), sl_result_string(j->result, "folder"));
    return EXIT_DONE;
}

const command CALIBRATE = {.name = "calibrate",
                           .operands = "DATA...",
                           .summary =
                               "Fit a prior's interval to fully sampled scans, and store it there",
                           .least_operands = 1,
                           .most_operands = ANY_NUMBER,
                           .settings = SL_FOR_CALIBRATE | SL_FOR_SCAN,
                           .writes = MAY_WRITE,
                           .work = calibrate};
