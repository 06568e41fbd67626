/* What the caller asked for. One table serves the command line and the C API. */
#pragma once

#include "core/pool.h"
#include "core/tensor.h"
#include "design/masks.h"

enum { SL_UNSET = -1 };

/* Limits on a slice and a cloud. Real use stays well below them. */
enum { SL_MIN_SIDE = 4, SL_MAX_SIDE = 2048, SL_MAX_COILS = 128, SL_MAX_SAMPLES = 256 };

/* The fixed policies come first, in the order of sl_mask_kind. */
#define SL_POLICIES SL_MASKS "|local|logdet"
enum { SL_POLICY_LOCAL = SL_MASK_RANDOM + 1, SL_POLICY_LOGDET };

#define SL_PRESETS "fast|paper"
enum { SL_PRESET_FAST, SL_PRESET_PAPER };

#define SL_PRECISIONS SL_TYPES "|auto"
enum { SL_PRECISION_AUTO = SL_BF16 + 1 };

enum { SL_KIND_KSPACE, SL_KIND_IMAGE };

/* A number or choice that was not given is SL_UNSET, and a text is empty. */
typedef struct {
    int preset, policy, prefix_policy, sampler, kind, operator_kind, precision;
    int budget, acs, prefix, cloud, cloud_steps, rounds, samples, steps, mask_gap;
    int coils, slice, threads, height, width;
    double accel, noise, guidance, mask_scale, memory, tolerance, seed;
    char device[16], axes[16];
} sl_settings;

void sl_settings_clear(sl_settings *settings);
sl_status sl_settings_set(sl_error *error, sl_settings *settings, const char *name,
                          const char *value);

#define SL_GIVEN(setting) ((setting) != SL_UNSET)
#define SL_OR(setting, fallback) (SL_GIVEN(setting) ? (setting) : (fallback))
