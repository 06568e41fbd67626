/* Lines that disagree with each other, from motion or from shots that differ in phase. */
#pragma once

#include "modality/mri/survey.h"

/* Warns if they do. */
bool sl_has_ghosts(const sl_survey *s);
