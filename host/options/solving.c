#include "options/solving.h"

#include "core/choice.h"

#include <string.h>

static sl_status resolve_saved(const sl_request *r, sl_protocol *p) {
    char *rest = (char *)sl_format(r->pool, "%s", sl_reconstructs(p) ? r->settings->save : "");
    SL_TRY(r->pool->error->status);
    for (const char *name = NULL; (name = strtok_r(rest, ", ", &rest));) {
        const int index = sl_choice_index(SL_SAVED, name);
        if (index < 0)
            SL_WRONG_SETTING(r, "--save takes a list from %s, not \"%s\"", SL_SAVED, name);
        p->saves[index] = true;
    }
    return SL_OK;
}

sl_status sl_resolve_solver(const sl_request *r, const sl_defaults *d, sl_protocol *p) {
    const sl_settings *s = r->settings;
    const sl_solver *asked = sl_solver_at(sl_reconstructs(p) ? SL_OR(s->solver.row, 0) : 0);
    p->solver = asked->is_diffusion ? p->sampler : asked;
    p->uses_prior = p->solver->is_diffusion;
    p->has_image = p->solver->solve != NULL;
    SL_TRY(resolve_saved(r, p));
    SL_TRY(p->sampler->resolve(r, d, p));
    if (asked->is_diffusion)
        return SL_OK;
    if (asked->modalities && !sl_is_among(asked->modalities, p->modality->name))
        SL_WRONG_SETTING(r, "--solver %s needs --operator %s", asked->name, asked->modalities);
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
