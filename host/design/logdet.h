/* The paper's rule: add the candidate that most raises log det(U'A'AU + tau I), and repeat. */
#pragma once

#include "design/subspace.h"

/* Takes `added` more lines; that many must be open. The rank must be 1 or more. */
sl_status sl_logdet_choose(sl_backend *backend, const sl_subspace *subspace, sl_lines *lines,
                           int added);
