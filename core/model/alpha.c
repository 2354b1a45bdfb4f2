/* Warns of a filter that mixes the colours of neighbours whose alpha is straight.
 *
 * Channels are independent, so the colours of transparent pixels then bleed into visible ones. The
 * core cannot multiply by alpha unasked, because the fourth channel may be data of any kind.
 */
#include "internal.h"

#include <string.h>

static bool is_straight(const node *image)
{
    const char *kind = clf_metadata_get(image->metadata, CLF_ALPHA, NULL);
    return (image->shape.channels == 2 || image->shape.channels == 4) && kind &&
           strcmp(kind, "straight") == 0;
}

void check_alpha(model_builder *b, plugin_call *pc)
{
    const wiring *ports = &pc->stage->ports;
    const int64_t *halo = ports->reach[0].halo;
    const bool mixes_neighbours = halo[CLF_X] > 0 || halo[CLF_Y] > 0 || halo[CLF_Z] > 0;
    if (!mixes_neighbours || b->is_trial || b->has_warned_of_alpha || plugin_call_has_failed(pc))
        return;
    if (!note_metadata_use(b->model->plugins, CLF_ALPHA))
        plugin_call_fail(pc, CLF_ERROR_MEMORY, "out of host memory");
    if (!is_straight(ports->in[0]) || !is_straight(ports->out[0]))
        return;
    b->has_warned_of_alpha = true;
    clf_warn(&pc->api, "the colours of any transparent pixels bleed into their neighbours; for a "
                       "cut-out, put 'premultiply !' before it");
}
