/* Shares the device's budget between the passes of a tiled schedule.
 *
 * Normally all passes keep their buffers from run to run, and so divide the budget between them.
 * Passes that take turns each have all of it, less what the others leave on the device meanwhile.
 */
#include "internal.h"

#include <inttypes.h>
#include <math.h>

/* However little work a pass has, it gets an equal share of the memory divided by this. */
enum { LIGHT_PASS_DIVISOR = 6 };

/* Returns the memory that is in use during a pass that takes its turn, but is not the pass's own.
 * That is the other passes' constants, and the images that earlier ones have kept. */
static uint64_t memory_beside(const schedule *sched, const pass *p)
{
    uint64_t bytes = materialised_bytes(sched, p, ON_DEVICE);
    for (const pass_image *image = p->images.at; image < p->images.at + p->images.count; image++)
        if (p->home == ON_DEVICE && image->is_target)
            bytes -= box_bytes(image->node->shape.extent, &image->node->shape);
    for (const pass *other = sched->passes.at; other < sched->passes.at + sched->passes.count;
         other++)
        bytes += other == p ? 0 : other->constant_memory;
    return bytes;
}

void add_up_passes(schedule *sched)
{
    sched->memory = sched->tile_count = 0;
    for (const pass *p = sched->passes.at; p < sched->passes.at + sched->passes.count; p++) {
        const uint64_t with_pass =
            p->memory + (sched->takes_turns ? memory_beside(sched, p) : sched->memory);
        if (sched->memory < with_pass)
            sched->memory = with_pass;
        sched->tile_count += (uint64_t)tile_total(&p->grid);
    }
}

clf_status fit_smallest_tiles(schedule *sched, clf_error *err)
{
    const clf_device_info *info = &sched->given.facts->info;
    for (size_t i = 0; i < sched->passes.count; i++) {
        pass *p = &sched->passes.at[i];
        CLF_TRY(fit_tiles(sched, p, 0, err));
        if (p->largest_buffer >= OVERSIZED_BYTES)
            return CLF_FAIL(err, CLF_ERROR_MEMORY,
                            "this pipeline needs scratch memory past the limit of 2^29 samples a "
                            "side and 2^48 in all");
        if (p->largest_buffer > info->largest_allocation)
            return CLF_FAIL(err, CLF_ERROR_MEMORY,
                            "this pipeline needs a buffer of %" PRIu64
                            " bytes, but the largest that %s allows is %" PRIu64,
                            p->largest_buffer, info->name, info->largest_allocation);
    }
    add_up_passes(sched);
    return CLF_OK;
}

clf_status fail_for_budget(const schedule *sched, uint64_t needed, clf_error *err)
{
    return CLF_FAIL(err, CLF_ERROR_MEMORY,
                    "this pipeline needs at least %" PRIu64
                    " bytes of device memory, but the budget is %" PRIu64,
                    needed, sched->given.budget);
}

const char *advice_of_pass(const pass *p)
{
    for (size_t i = 0; i < p->tasks.count; i++)
        if (p->tasks.at[i]->stage->memory_advice)
            return p->tasks.at[i]->stage->memory_advice;
    return NULL;
}

const char *advice_for_misfit(const schedule *sched)
{
    const char *of_any = NULL, *of_misfit = NULL;
    bool has_misfit = false;
    for (const pass *p = sched->passes.at; p < sched->passes.at + sched->passes.count; p++) {
        const bool is_misfit = p->memory > sched->given.budget ||
                               p->largest_buffer > sched->given.facts->info.largest_allocation;
        has_misfit |= is_misfit;
        of_any = of_any ? of_any : advice_of_pass(p);
        if (is_misfit && !of_misfit)
            of_misfit = advice_of_pass(p);
    }
    return has_misfit ? of_misfit : of_any;
}

clf_status add_memory_advice(clf_error *err, clf_status status, const char *advice)
{
    if (status == CLF_ERROR_MEMORY && err && advice)
        clf_error_set(err, status, "%s; %s", err->message, advice);
    return status;
}

bool takes_tiles_from_host_budget(const schedule *sched)
{
    const clf_plan_options *options = sched->given.options;
    return options->host_memory && !options->memory && sched->given.facts->info.shares_host_memory;
}

/* Returns how much tiles may grow if `used` bytes are taken. */
static uint64_t room_to_grow(const schedule *sched, uint64_t used)
{
    const uint64_t left = used < sched->given.budget ? sched->given.budget - used : 0;
    const uint64_t most = sched->given.options->host_memory / 2;
    return takes_tiles_from_host_budget(sched) && most < left ? most : left;
}

static double work_in_smallest_tiles(const pass *p)
{
    return p->tile_work * (double)tile_total(&p->grid);
}

/* Returns the share of the memory that a pass may take, out of what is left for it and the later
 * passes, which all still have their smallest tiles. Large tiles save most where the work is most.
 * So a light pass, such as one for a statistic, gets less than an equal share. */
static double share_of_pass(const schedule *sched, size_t index)
{
    double work = 0;
    for (size_t i = index; i < sched->passes.count; i++)
        work += work_in_smallest_tiles(&sched->passes.at[i]);
    const double equal = 1 / (double)(sched->passes.count - index);
    return fmin(
        fmax(work_in_smallest_tiles(&sched->passes.at[index]) / work, equal / LIGHT_PASS_DIVISOR),
        equal);
}

/* Lets each pass grow by its share of the memory that is left. What one pass does not use goes to
 * the later ones. */
static clf_status grow_side_by_side(schedule *sched, clf_error *err)
{
    uint64_t left = room_to_grow(sched, sched->memory);
    for (size_t i = 0; i < sched->passes.count; i++) {
        pass *p = &sched->passes.at[i];
        const uint64_t smallest = p->memory;
        CLF_TRY(fit_tiles(sched, p, smallest + (uint64_t)((double)left * share_of_pass(sched, i)),
                          err));
        left = left + smallest - p->memory;
    }
    return CLF_OK;
}

/* A pass's constants may grow with its tiles, and they stay on the device during the other passes.
 * So if the result does not fit, each pass is held to less of its room. */
static clf_status grow_in_turn(schedule *sched, clf_error *err)
{
    static const double shares[] = {1, 0.9, 0.5};
    for (size_t attempt = 0; attempt < CLF_COUNT(shares); attempt++) {
        for (pass *p = sched->passes.at; p < sched->passes.at + sched->passes.count; p++) {
            const uint64_t room = room_to_grow(sched, p->memory + memory_beside(sched, p));
            CLF_TRY(
                fit_tiles(sched, p, p->memory + (uint64_t)((double)room * shares[attempt]), err));
        }
        add_up_passes(sched);
        if (sched->memory <= sched->given.budget)
            break;
        CLF_TRY(fit_smallest_tiles(sched, err));
    }
    return CLF_OK;
}

clf_status grow_tiles(schedule *sched, clf_error *err)
{
    return sched->takes_turns ? grow_in_turn(sched, err) : grow_side_by_side(sched, err);
}
