/* Telling the files of an earlier result from the user's own. */
#pragma once

#include "io/file.h"

enum { SL_EARLIER_FILES = 14 };

/* Names the files that the folder's result.json accounts for, and that are still as we write them.
 * A volume's NAME.h5 is never among them, since fastMRI's evaluator takes a folder of those. */
int sl_earlier_files(const char *folder, const char *names[SL_EARLIER_FILES]);

/* Whether a .npy file has our header, which ends its shape otherwise than NumPy's. */
bool sl_is_our_npy(const char *path);
