/* Frames in flight: a ring of runs, each with a thread of its own that the host need not know of.
 */
#include "run.h"

#include <stdlib.h>
#include <string.h>

typedef enum frame_state { FREE, SUBMITTED, DONE } frame_state;

typedef struct frame {
    clf_plan *plan;
    pthread_t thread;
    bool has_thread;
    pthread_cond_t changed;
    frame_state state;
    clf_image *images;
    text notes; /* each followed by a zero byte, for the thread that waits */
    clf_error outcome;
} frame;

struct frame_ring {
    pthread_mutex_t lock; /* guards `is_closing` and the frames' states */
    bool is_closing;
    size_t oldest, in_flight, count;
    frame frames[];
};

static void keep_note(void *notes, const char *message)
{
    text_append(notes, message, strlen(message) + 1);
}

static void *serve(void *argument)
{
    frame *f = argument;
    frame_ring *ring = f->plan->frames;
    const request asked = {
        .images = f->images,
        .notes = {f->plan->context->notes.callback ? keep_note : NULL, &f->notes}};
    pthread_mutex_lock(&ring->lock);
    while (!ring->is_closing) {
        if (f->state != SUBMITTED) {
            pthread_cond_wait(&f->changed, &ring->lock);
            continue;
        }
        pthread_mutex_unlock(&ring->lock);
        f->outcome.status = run_request(f->plan, &asked, &f->outcome);
        pthread_mutex_lock(&ring->lock);
        f->state = DONE;
        pthread_cond_broadcast(&f->changed);
    }
    pthread_mutex_unlock(&ring->lock);
    return NULL;
}

static clf_status create_ring(clf_plan *plan, clf_error *err)
{
    const size_t count = (size_t)clf_max(plan->options.frames_in_flight, 1);
    frame_ring *ring = plan->frames = calloc(1, sizeof *ring + count * sizeof(frame));
    if (!ring)
        return OUT_OF_MEMORY(err);
    pthread_mutex_init(&ring->lock, NULL);
    for (ring->count = 0; ring->count < count; ring->count++)
        pthread_cond_init(&ring->frames[ring->count].changed, NULL);
    return CLF_OK;
}

static clf_status start_thread(clf_plan *plan, frame *f, clf_error *err)
{
    f->plan = plan;
    if (!f->images)
        f->images = calloc(plan->input_count + plan->output_count, sizeof *f->images);
    f->has_thread = f->images && pthread_create(&f->thread, NULL, serve, f) == 0;
    return f->has_thread ? CLF_OK : CLF_FAIL(err, CLF_ERROR_MEMORY, "a thread cannot be started");
}

clf_status clf_plan_submit(clf_plan *plan, const clf_image *const *inputs, size_t input_count,
                           const clf_image *const *outputs, size_t output_count, clf_error *err)
{
    if (!plan->frames)
        CLF_TRY(create_ring(plan, err));
    frame_ring *ring = plan->frames;
    if (ring->in_flight == ring->count)
        return CLF_FAIL(
            err, CLF_ERROR_USAGE,
            "%zu frames are in flight; wait for one, or plan with more frames_in_flight",
            ring->count);
    frame *f = &ring->frames[(ring->oldest + ring->in_flight) % ring->count];
    if (!f->has_thread)
        CLF_TRY(start_thread(plan, f, err));
    CLF_TRY(images_check(plan, inputs, input_count, outputs, output_count, f->images, err));
    ring->in_flight++;
    pthread_mutex_lock(&ring->lock);
    f->state = SUBMITTED;
    pthread_cond_broadcast(&f->changed);
    pthread_mutex_unlock(&ring->lock);
    return CLF_OK;
}

bool clf_plan_ready(clf_plan *plan)
{
    frame_ring *ring = plan->frames;
    if (!ring)
        return false;
    pthread_mutex_lock(&ring->lock);
    const bool is_done = ring->frames[ring->oldest].state == DONE;
    pthread_mutex_unlock(&ring->lock);
    return is_done;
}

clf_status clf_plan_wait(clf_plan *plan, clf_error *err)
{
    frame_ring *ring = plan->frames;
    if (!ring || ring->in_flight == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "no frame is in flight");
    frame *f = &ring->frames[ring->oldest];
    pthread_mutex_lock(&ring->lock);
    while (f->state != DONE)
        pthread_cond_wait(&f->changed, &ring->lock);
    f->state = FREE;
    pthread_mutex_unlock(&ring->lock);
    ring->oldest = (ring->oldest + 1) % ring->count;
    ring->in_flight--;

    for (size_t at = 0; at < f->notes.length; at += strlen(f->notes.chars + at) + 1)
        warn(&plan->context->notes, "%s", f->notes.chars + at);
    f->notes.length = 0;
    return f->outcome.status ? CLF_FAIL(err, f->outcome.status, "%s", f->outcome.message) : CLF_OK;
}

void frames_free(clf_plan *plan)
{
    frame_ring *ring = plan->frames;
    if (!ring)
        return;
    pthread_mutex_lock(&ring->lock);
    ring->is_closing = true;
    for (size_t i = 0; i < ring->count; i++)
        pthread_cond_broadcast(&ring->frames[i].changed);
    pthread_mutex_unlock(&ring->lock);
    for (frame *f = ring->frames; f < ring->frames + ring->count; f++) {
        if (f->has_thread)
            pthread_join(f->thread, NULL);
        pthread_cond_destroy(&f->changed);
        free(f->notes.chars);
        free(f->images);
    }
    pthread_mutex_destroy(&ring->lock);
    free(ring);
}
