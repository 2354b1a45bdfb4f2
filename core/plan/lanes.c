/* Lets several threads run one plan, each on whichever device is free.
 *
 * A run has a device to itself while it computes. So on a device with memory of its own, a run
 * first takes one of a few lanes: a queue, and buffers for the plan's images. It uploads and
 * downloads there, while the runs in other lanes compute.
 */
#include "run.h"

#include <stdlib.h>

static size_t image_count(const clf_plan *plan)
{
    return plan->input_count + plan->output_count;
}

static const clf_shape *shape_of(const clf_plan *plan, size_t image)
{
    return image < plan->input_count ? &plan->inputs[image]->shape
                                     : &plan->outputs[image - plan->input_count]->shape;
}

clf_status lanes_prepare(clf_plan *plan, clf_error *err)
{
    uint64_t bytes = 0, largest = 0;
    for (size_t i = 0; i < image_count(plan); i++) {
        const uint64_t own = box_bytes(shape_of(plan, i)->extent, shape_of(plan, i));
        bytes += own;
        largest = own > largest ? own : largest;
    }
    const int64_t room =
        (int64_t)(plan_budget(plan) - plan->stats.memory) / clf_max((int64_t)bytes, 1);
    plan->lane_count = 1;
    if (plan->facts->info.shares_host_memory || plan->stats.tiles > 1 ||
        largest > plan->facts->info.largest_allocation || room < 2)
        return CLF_OK;
    plan->lane_count = (size_t)clf_min(room, clf_min(plan->options.frames_in_flight, MAX_LANES));
    plan->lane_buffers =
        arena_allocate(&plan->memory, plan->lane_count * image_count(plan), sizeof(clf_buffer));
    return plan->lane_buffers ? CLF_OK : OUT_OF_MEMORY(err);
}

void lanes_free(clf_plan *plan)
{
    for (size_t i = 0; plan->lane_buffers && i < plan->lane_count * image_count(plan); i++)
        device_release(&plan->lane_buffers[i].block);
}

typedef struct booking {
    clf_plan *plan; /* the device's */
    size_t lane;
} booking;

/* An idle device comes before a further lane of a busy one. */
static booking find_free_lane(clf_plan *plan, size_t devices)
{
    for (size_t lane = 0; lane < MAX_LANES; lane++)
        for (size_t i = 0; i < devices; i++)
            if (lane < plan->team[i]->lane_count && !plan->team[i]->device->lanes[lane].is_busy)
                return (booking){plan->team[i], lane};
    return (booking){0};
}

static booking take_lane(clf_plan *plan, size_t devices)
{
    clf_context *ctx = plan->context;
    pthread_mutex_lock(&ctx->lock);
    booking taken;
    while (!(taken = find_free_lane(plan, devices)).plan)
        pthread_cond_wait(&ctx->lane_freed, &ctx->lock);
    taken.plan->device->lanes[taken.lane].is_busy = true;
    pthread_mutex_unlock(&ctx->lock);
    return taken;
}

static void leave_lane(booking taken)
{
    clf_context *ctx = taken.plan->context;
    pthread_mutex_lock(&ctx->lock);
    taken.plan->device->lanes[taken.lane].is_busy = false;
    pthread_cond_broadcast(&ctx->lane_freed);
    pthread_mutex_unlock(&ctx->lock);
}

/* Gives a host image a twin in the lane's buffer. */
static clf_status make_twin(device *dev, const clf_image *host, clf_buffer *buffer, clf_image *twin,
                            clf_error *err)
{
    const clf_shape shape = image_shape(host);
    *twin = shape_image(&shape);
    twin->buffer = buffer;
    buffer->device = dev;
    return buffer->block.memory ? CLF_OK
                                : device_allocate(dev, &buffer->block, clf_image_bytes(twin), err);
}

static clf_status carry(conveyor *belt, const clf_image *host, const clf_image *twin, bool inward,
                        clf_error *err)
{
    const clf_box box = {.extent = {host->width, host->height, host->depth}};
    const placement place = packed_placement(twin->buffer->block.memory, &box, host->channels);
    return inward ? conveyor_upload(belt, host, &place, err)
                  : conveyor_download(belt, &place, host, err);
}

static clf_status compute_in_buffers(booking taken, const request *asked, clf_image *twins,
                                     clf_error *err)
{
    clf_plan *plan = taken.plan;
    conveyor *belt = &plan->device->lanes[taken.lane].belt;
    const size_t count = image_count(plan);
    CLF_TRY(conveyor_open(plan->device, belt, err));
    for (size_t i = 0; i < count; i++) {
        const clf_image *host = &asked->images[i];
        twins[i] = *host;
        if (host->data)
            CLF_TRY(make_twin(plan->device, host, &plan->lane_buffers[taken.lane * count + i],
                              &twins[i], err));
        if (host->data && i < plan->input_count)
            CLF_TRY(carry(belt, host, &twins[i], true, err));
    }
    CLF_TRY(conveyor_finish(belt, err));
    request resident = *asked;
    resident.images = twins;
    return run_exclusively(plan, &resident, err);
}

static bool streams(const clf_plan *plan, const request *asked)
{
    for (size_t i = 0; i < image_count(plan); i++)
        if (asked->images[i].region)
            return true;
    return false;
}

/* A device with no room for whole frames may still have it for tiles. */
static clf_status run_through_buffers(booking taken, const request *asked, clf_error *err)
{
    clf_plan *plan = taken.plan;
    const size_t count = image_count(plan);
    clf_image twins[2 * MAX_GRAPH_PORTS];
    const clf_status status = compute_in_buffers(taken, asked, twins, err);
    if (status == CLF_ERROR_MEMORY) {
        for (size_t i = 0; i < count; i++)
            device_release(&plan->lane_buffers[taken.lane * count + i].block);
        return run_exclusively(plan, asked, err);
    }
    CLF_TRY(status);
    for (size_t i = plan->input_count; i < count; i++)
        if (asked->images[i].data)
            CLF_TRY(carry(&plan->device->lanes[taken.lane].belt, &asked->images[i], &twins[i],
                          false, err));
    return CLF_OK;
}

clf_status run_in_lane(clf_plan *plan, const request *asked, clf_error *err)
{
    const booking taken = take_lane(plan, uses_buffers(plan, asked) ? 1 : plan->team_size);
    const clf_status status = taken.plan->lane_buffers && !streams(plan, asked)
                                  ? run_through_buffers(taken, asked, err)
                                  : run_exclusively(taken.plan, asked, err);
    leave_lane(taken);
    return status;
}
