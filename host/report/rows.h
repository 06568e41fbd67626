/* results.csv: a row for each cell. */
#pragma once

#include "report/cells.h"

#include <stdio.h>

/* Settings that vary, beyond the usual four, get columns at the end. */
/* The first columns, in every version. */
#define SL_CSV_OPENING "file,slice,accel,budget,policy,seed,nrmse,psnr,ssim,seconds,status,message"

void sl_write_csv_head(FILE *out, const json_t *plan);
void sl_write_csv_row(sl_pool *pool, FILE *out, const char *folder, const sl_stored_cell *cell);
