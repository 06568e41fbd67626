/* `guided`: the paper's one design for a whole training set. */
#include "acquire/rule.h"

static sl_status choose(const sl_selection *s, sl_lines *lines, int added) {
    return sl_guided_choose(s->calibration->op, &s->protocol->training, lines, added);
}

const sl_selection_rule SL_GUIDED = {"guided", choose, .needs_training = true};
