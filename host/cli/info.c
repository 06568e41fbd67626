#include "cli/cli.h"

#include <stdio.h>

static int info(job *j) {
    const char *path = j->operands[0];
    if (!path) {
        REQUIRE(j, sl_describe_devices(j->context, &j->result));
    } else if (is_folder(path)) {
        REQUIRE(j, sl_describe_folder(j->context, path, &j->result));
    } else {
        REQUIRE(j, sl_scan_load(j->context, path, &j->scan));
        REQUIRE(j, sl_describe_scan(j->context, j->scan, &j->result));
    }
    fputs(sl_result_json(j->result), stdout);
    return report_files(j);
}

const command INFO = {.name = "info",
                      .operands = "[DATA or PRIOR]",
                      .summary = "Show what was understood of it; with no argument, the devices",
                      .most_operands = 1,
                      .settings = SL_FOR_SCAN,
                      .work = info};
