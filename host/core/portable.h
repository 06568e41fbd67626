/* Marks an inline function that both host code and CUDA kernels call. */
#pragma once

#ifdef __CUDACC__
#define SL_PORTABLE static inline __host__ __device__
#else
#define SL_PORTABLE static inline
#endif

#define SL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SL_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define SL_PI 3.14159265358979323846
