#include "cli/cli.h"

#include <stdio.h>

static int recon(job *j) {
    const int status = do_task(j, sl_recon);
    if (status == EXIT_DONE && !j->quiet)
        fprintf(stderr, "the picture is %s/figure.png\n", j->out);
    return status;
}

const command RECON = {.name = "recon",
                       .operands = "DATA --out DIR",
                       .summary = "Reconstruct k-space that is already undersampled",
                       .least_operands = 1,
                       .most_operands = 1,
                       .settings = SL_FOR_RECON | SL_FOR_SCAN,
                       .writes = WRITES,
                       .work = recon};
