/* The defaults of each preset, operator and sampler. */
#pragma once

#include "study/protocol.h"

/* Each of these reads the parts of the protocol that are resolved before it. */
int sl_preset_budget(const sl_protocol *p);
int sl_preset_acs(const sl_protocol *p);
int sl_preset_prefix_policy(const sl_protocol *p, bool has_training_images);
int sl_preset_prefix(const sl_protocol *p);

/* Sets the rounds, the cloud, the samples and both samplers. `real` is for a prior of one channel.
 */
void sl_preset_sampling(sl_protocol *p, bool dps, const sl_prior *prior);

/* The samples that the coil maps are refitted to, given the final sampler. */
void sl_preset_pilots(sl_protocol *p);
