#include "options/solving.h"

#include "core/choice.h"

sl_status sl_resolve_solver(const sl_request *r, const sl_defaults *d, sl_protocol *p) {
    const sl_settings *s = r->settings;
    const sl_solver *asked = sl_solver_at(sl_reconstructs(p) ? SL_OR(s->solver.row, 0) : 0);
    p->solver = asked->is_diffusion ? p->sampler : asked;
    SL_TRY(p->sampler->resolve(r, d, p));
    if (asked->is_diffusion)
        return SL_OK;
    p->solver_path = asked->reads_folder ? s->solver.path : NULL;
    p->weight = SL_OR(s->weight, 1);
    p->samples = 1;
    p->final_sampler = (sl_sampler){0};
    p->fits_data = false;
    return asked->resolve ? asked->resolve(r, d, p) : SL_OK;
}

void sl_record_solver(sl_pool *pool, const sl_protocol *p, json_t *settings) {
    const char *name = p->solver->is_diffusion ? sl_solver_at(0)->name : p->solver->name;
    json_object_set_new(
        settings, "solver",
        sl_json_text(p->solver_path ? sl_format(pool, "%s:%s", name, p->solver_path) : name));
    json_object_set_new(settings, "weight",
                        sl_is_among(p->solver->options, "weight") ? json_real(p->weight)
                                                                  : json_null());
}
