/* The part of a protocol that says how clouds and images are made. */
#pragma once

#include "acquire/solver.h"

/* The protocol must have its sampler, its rounds and its counts. */
sl_status sl_resolve_solver(const sl_request *r, const sl_defaults *d, sl_protocol *p);

/* Adds "solver" and "weight" to a protocol's record. */
void sl_record_solver(sl_pool *pool, const sl_protocol *p, json_t *settings);
