/* Takes the place of NVTX's header, so that the ledger sees the profiler's ranges. */
#pragma once

int nvtxRangePushA(const char *message);
int nvtxRangePop(void);
