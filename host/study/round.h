/* A round of choice by the caller's own rule. */
#pragma once

#include "study/scanner.h"

/* Takes `added` more lines. The samples are on the device. */
sl_status sl_own_choose(sl_own_rule rule, const sl_scanner *scanner, const float *samples,
                        int count, sl_lines *lines, int added);
