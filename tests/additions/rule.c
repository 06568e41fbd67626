/* `outside-in`: a fixed rule that takes the open lines furthest from the centre. */
#include "acquire/rule.h"

static sl_status choose(const sl_selection *s, sl_lines *lines, int added) {
    for (int step = 0; added > 0; step++) {
        const int line = step % 2 ? lines->candidates - 1 - step / 2 : step / 2;
        if (!lines->closed[line]) {
            sl_lines_take(lines, line);
            added--;
        }
    }
    return SL_OK;
}

const sl_selection_rule SL_OUTSIDE_IN = {"outside-in", choose};
