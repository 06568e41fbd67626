/* Vector code that one binary can run on any processor. */
#pragma once

/* Compiles a leaf function for each vector width; the loader picks one. OpenMP moves the body of a
 * parallel region to a function of its own, so put the region in the caller. */
#if defined(__x86_64__) && !defined(__clang__)
#define SL_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define SL_VECTORISED
#endif

/* For what such a function calls, or what is to be compiled anew for constant arguments. */
#define SL_INLINE static inline __attribute__((always_inline))
