/* The files that a cell keeps: those of --keep and --save, and under --convention fastmri the
 * reference and the scored image, from which the report scores volumes.
 *
 * Solvers differ in the arrays that they make. So a cell's record lists its "arrays", kept or not,
 * and as "absent" those of --save that it could not make. */
#pragma once

#include "api/result.h"

/* Before it is sealed, takes out of a result what is neither asked for nor in its folder already.
 */
void sl_keep_files(sl_result *result, const sl_settings *settings, const char *cell);

/* Whether the cell's folder has all that is asked for. */
bool sl_cell_is_stored(const sl_settings *settings, const char *cell);

/* A slice of zeros has only a record, which says so. */
sl_status sl_store_blank(sl_error *error, const char *cell, int slice);
