/* What the caller asked for. One table serves the command line and the C API. */
#pragma once

#include "core/pool.h"
#include "core/tensor.h"
#include "design/masks.h"

enum { SL_UNSET = -1, SL_MAX_TEXT = 16384 };

/* Limits on a slice and a cloud. Real use stays well below them. */
enum { SL_MIN_SIDE = 4, SL_MAX_SIDE = 2048, SL_MAX_COILS = 128, SL_MAX_SAMPLES = 256 };

#define SL_OPERATORS "mri|ct|rows"
enum { SL_MRI, SL_CT, SL_ROWS };

/* The fixed policies come first, and begin with those of sl_mask_kind. */
#define SL_FIXED_POLICIES SL_MASKS "|guided|file:PATH"
#define SL_POLICIES SL_FIXED_POLICIES "|local|logdet|logdet-knn|variance|entropy"
enum {
    SL_POLICY_GUIDED = SL_MASK_KINDS,
    SL_POLICY_FILE,
    SL_POLICY_LOCAL,
    SL_POLICY_LOGDET,
    SL_POLICY_KNN,
    SL_POLICY_VARIANCE,
    SL_POLICY_ENTROPY,
    SL_POLICY_OWN /* the caller's rule, which no option names */
};
#define SL_POLICY_NAMES SL_POLICIES "|own"

typedef struct {
    sl_rule choose;
    void *user;
} sl_own_rule;

#define SL_PRESETS "fast|paper"
enum { SL_PRESET_FAST, SL_PRESET_PAPER };

#define SL_PRECISIONS SL_TYPES "|auto"
enum { SL_PRECISION_AUTO = SL_I16 + 1 };

enum { SL_PREPARE_ACQUIRED, SL_PREPARE_PAPER };

#define SL_CONVENTIONS "paper|fastmri"
enum { SL_CONVENTION_PAPER, SL_CONVENTION_FASTMRI };

enum { SL_MEASURED, SL_SIMULATED, SL_DRAWN };
enum { SL_KEEP_RECORD, SL_KEEP_FIGURE, SL_KEEP_ALL };
enum { SL_KIND_KSPACE, SL_KIND_IMAGE };

typedef struct {
    int kind;
    char path[SL_MAX_TEXT]; /* of file:PATH */
} sl_policy;

/* A number or choice that was not given is SL_UNSET, and a text is empty. */
typedef struct {
    sl_policy policy, prefix_policy;
    sl_own_rule rule;
    int preset, sampler, kind, operator_kind, precision;
    int budget, acs, prefix, cloud, cloud_steps, rounds, samples, steps, mask_gap, add;
    int coils, slice, threads, height, width, bins, first_line, last_line;
    int neighbours, tangent, anchors, whiten, refit_maps, virtual_coils, prepare, convention,
        origin;
    int keep, batch, dry_run, slurm;
    double accel, noise, guidance, mask_scale, memory, tolerance, seed;
    double lambda, mu, lipschitz, epsilon, scale, target_nrmse;
    char device[SL_MAX_TEXT], axes[SL_MAX_TEXT], angles[SL_MAX_TEXT], train[SL_MAX_TEXT];
    char maps[SL_MAX_TEXT], reference[SL_MAX_TEXT], noise_scan[SL_MAX_TEXT];
    char shard[SL_MAX_TEXT], sbatch[SL_MAX_TEXT];
} sl_settings;

void sl_settings_clear(sl_settings *settings);
sl_status sl_settings_set(sl_error *error, sl_settings *settings, const char *name,
                          const char *value);

/* The type that they ask for if the device has it, and otherwise f32. For auto it is the fastest,
 * unless the work must be exact. */
sl_type sl_precision_for(const sl_settings *settings, sl_type fastest, bool exact);

/* Whether a sweep takes a list of values for it. */
bool sl_setting_varies(const char *name);

#define SL_GIVEN(setting) ((setting) != SL_UNSET)
#define SL_OR(setting, fallback) (SL_GIVEN(setting) ? (setting) : (fallback))
