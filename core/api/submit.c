/* Runs that the host submits and collects later.
 *
 * A plan has a ring of frames, as many as may be in flight. Each frame has a thread of its own,
 * which does an ordinary run, so the overlap comes from executor/transfer_slots.c.
 */
#include "api.h"

#include <stdlib.h>
#include <string.h>

/* A submitted frame belongs to its thread, and any other to the host's thread. */
typedef enum frame_state { FREE, SUBMITTED, DONE } frame_state;

typedef struct frame {
    clf_plan *plan;
    os_thread thread;
    os_condition changed;
    frame_state state;
    clf_image *images;
    run_request request;
    /* Notes must reach the host on its own thread, so they wait here, each with a zero byte. */
    text notes;
    clf_error outcome;
} frame;

struct frame_ring {
    os_mutex lock; /* This guards `is_closing` and the frames' states. */
    bool is_closing;
    size_t oldest, in_flight, count;
    frame frames[];
};

static void keep_note(void *notes, const char *message)
{
    text_append(notes, message, strlen(message) + 1);
}

/* This is a frame's thread. It runs the frame each time that it is submitted. */
static void serve_frame(void *argument)
{
    frame *f = argument;
    frame_ring *ring = f->plan->submitted;
    os_mutex_lock(&ring->lock);
    while (!ring->is_closing) {
        if (f->state != SUBMITTED) {
            os_condition_wait(&f->changed, &ring->lock);
            continue;
        }
        os_mutex_unlock(&ring->lock);
        f->outcome.status = plan_run_request(f->plan, &f->request, &f->outcome);
        os_mutex_lock(&ring->lock);
        f->state = DONE;
        os_condition_broadcast(&f->changed);
    }
    os_mutex_unlock(&ring->lock);
}

static clf_status create_ring(clf_plan *plan, clf_error *err)
{
    const size_t count = (size_t)clf_max(plan->settings.options.frames_in_flight, 1);
    frame_ring *ring = plan->submitted = calloc(1, sizeof *ring + count * sizeof(frame));
    if (!ring)
        return OUT_OF_MEMORY(err);
    os_mutex_init(&ring->lock);
    ring->count = count;
    for (size_t i = 0; i < count; i++)
        os_condition_init(&ring->frames[i].changed);
    return CLF_OK;
}

static clf_status start_thread(clf_plan *plan, frame *f, clf_error *err)
{
    f->plan = plan;
    if (!f->images)
        f->images = calloc(host_image_count(plan->model), sizeof *f->images);
    if (!f->images || !os_thread_start(&f->thread, serve_frame, f))
        return CLF_FAIL(err, CLF_ERROR_MEMORY, "a thread cannot be started");
    return CLF_OK;
}

clf_status clf_plan_submit(clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                           const clf_image *const *outputs, size_t output_count, clf_error *err)
{
    return clf_plan_submit_with(plan, inputs, input_count, outputs, output_count, NULL, err);
}

clf_status clf_plan_submit_with(clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                                const clf_image *const *outputs, size_t output_count,
                                const clf_run_options *options, clf_error *err)
{
    if (!plan->submitted)
        CLF_TRY(create_ring(plan, err));
    frame_ring *ring = plan->submitted;
    if (ring->in_flight == ring->count)
        return CLF_FAIL(
            err, CLF_ERROR_USAGE,
            "%zu frames are in flight; wait for one, or plan with more frames_in_flight",
            ring->count);
    frame *f = &ring->frames[(ring->oldest + ring->in_flight) % ring->count];
    if (!f->thread.is_started)
        CLF_TRY(start_thread(plan, f, err));
    CLF_TRY(check_images(plan, inputs, input_count, outputs, output_count, f->images, err));
    CLF_TRY(make_request(plan, f->images, NULL, options, &f->request, err));
    f->request.notes = (warnings){plan->context->notes.callback ? keep_note : NULL, &f->notes};
    ring->in_flight++;
    os_mutex_lock(&ring->lock);
    f->state = SUBMITTED;
    os_condition_broadcast(&f->changed);
    os_mutex_unlock(&ring->lock);
    return CLF_OK;
}

bool clf_plan_ready(clf_plan *plan)
{
    frame_ring *ring = plan->submitted;
    if (!ring)
        return false;
    os_mutex_lock(&ring->lock);
    const bool is_done = ring->frames[ring->oldest].state == DONE;
    os_mutex_unlock(&ring->lock);
    return is_done;
}

clf_status clf_plan_wait(clf_plan *plan, clf_error *err)
{
    frame_ring *ring = plan->submitted;
    if (!ring || ring->in_flight == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "no frame is in flight");
    frame *f = &ring->frames[ring->oldest];
    os_mutex_lock(&ring->lock);
    while (f->state != DONE)
        os_condition_wait(&f->changed, &ring->lock);
    f->state = FREE;
    os_mutex_unlock(&ring->lock);
    ring->oldest = (ring->oldest + 1) % ring->count;
    ring->in_flight--;

    for (size_t at = 0; at < f->notes.length; at += strlen(f->notes.chars + at) + 1)
        warn(&plan->context->notes, "%s", f->notes.chars + at);
    f->notes.length = 0;
    return f->outcome.status ? CLF_FAIL(err, f->outcome.status, "%s", f->outcome.message) : CLF_OK;
}

void frame_ring_destroy(frame_ring *ring)
{
    if (!ring)
        return;
    os_mutex_lock(&ring->lock);
    ring->is_closing = true;
    for (size_t i = 0; i < ring->count; i++)
        os_condition_broadcast(&ring->frames[i].changed);
    os_mutex_unlock(&ring->lock);
    for (frame *f = ring->frames; f < ring->frames + ring->count; f++) {
        os_thread_join(&f->thread);
        os_condition_destroy(&f->changed);
        free(f->notes.chars);
        free(f->images);
    }
    os_mutex_destroy(&ring->lock);
    free(ring);
}
