#include "cli/cli.h"

#include <stdio.h>
#include <sys/stat.h>

static int info(job *j) {
    const char *path = j->operands[0];
    struct stat facts;
    if (!path) {
        REQUIRE(j, sl_describe_devices(j->context, &j->result));
    } else if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) {
        REQUIRE(j, sl_prior_load(j->context, path, &j->prior));
        REQUIRE(j, sl_describe_prior(j->context, j->prior, &j->result));
    } else {
        REQUIRE(j, sl_scan_load(j->context, path, &j->scan));
        REQUIRE(j, sl_describe_scan(j->context, j->scan, &j->result));
    }
    fputs(sl_result_json(j->result), stdout);
    return EXIT_DONE;
}

const command INFO = {.name = "info",
                      .operands = "[FILE or PRIOR]",
                      .summary = "Show what was understood of it; with no argument, the devices",
                      .most_operands = 1,
                      .settings = SL_FOR_SCAN,
                      .work = info};
