#include "cli/cli.h"

static int report(job *j) {
    REQUIRE(j, sl_report(j->context, j->operands[0], &j->result));
    remark("%.0f cells done, %.0f failed, %.0f missing\nthe report is %s/report.html",
           sl_result_number(j->result, "cells.done"), sl_result_number(j->result, "cells.failed"),
           sl_result_number(j->result, "cells.missing"), j->operands[0]);
    return EXIT_DONE;
}

const command REPORT = {.name = "report",
                        .operands = "DIR",
                        .summary = "Write the tables and the page of a sweep, finished or not",
                        .least_operands = 1,
                        .most_operands = 1,
                        .settings = SL_FOR_REPORT,
                        .work = report};
