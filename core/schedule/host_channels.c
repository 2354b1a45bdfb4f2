/* Finds the selections whose work the host can do, so that an image with many channels need not be
 * on the device at all.
 *
 * A selection from one of the model's inputs becomes an upload of just those channels. A selection
 * that is one of the model's outputs becomes a download of the channels that were computed, and a
 * copy of the others from the host's input to the host's output.
 */
#include "internal.h"

static bool reads(const task *t, const node *image)
{
    for (int port = 0; port < t->ports.input_count; port++)
        if (t->ports.in[port] == image)
            return true;
    return false;
}

static bool has_reader(const pass *p, const node *image)
{
    for (size_t i = 0; i < p->tasks.count; i++)
        if (reads(p->tasks.at[i], image))
            return true;
    return false;
}

/* An upload takes one image, and needs a buffer of the pass's to go to. */
static bool can_read_on_host(const pass *p, const task *t)
{
    const pass_image *result = pass_find(p, t->ports.out[0]);
    const bool can_be_upload =
        t->ports.input_count == 1 && !result->is_target && result->home == NO_HOME;
    return is_selection(t->stage) && (result->stays_on_host || can_be_upload);
}

static bool is_read_only_on_host(const pass *p, const node *input)
{
    for (size_t i = 0; i < p->tasks.count; i++)
        if (reads(p->tasks.at[i], input) && !can_read_on_host(p, p->tasks.at[i]))
            return false;
    return true;
}

void find_images_that_stay_on_host(pass *p)
{
    pass_image *end = p->images.at + p->images.count;
    for (pass_image *image = p->images.at; image < end; image++) {
        const stage *producer = image->node->producer;
        image->stays_on_host = image->is_target && image->home == NO_HOME && producer &&
                               is_selection(producer) && !has_reader(p, image->node);
    }
    for (pass_image *image = p->images.at; image < end; image++)
        if (!image->node->producer && !image->is_target && image->home == NO_HOME)
            image->stays_on_host = is_read_only_on_host(p, image->node);
}

bool is_done_by_host(const pass *p, const task *t)
{
    return t->stage->filter->about.on_host || pass_find(p, t->ports.out[0])->stays_on_host ||
           pass_find(p, t->ports.in[0])->stays_on_host;
}

bool keeps_on_host(const schedule *sched, const node *image)
{
    for (const pass *p = sched->passes.at; p < sched->passes.at + sched->passes.count; p++)
        for (size_t i = 0; i < p->images.count; i++)
            if (p->images.at[i].stays_on_host && (!image || p->images.at[i].node == image))
                return true;
    return false;
}
