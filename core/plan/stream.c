/* Images that come and go through region callbacks.
 *
 * A row of tiles works on one slab of each: the whole slices, or the whole rows of a 2D image, that
 * its regions touch. Meanwhile a thread reads the next slab of each input, and writes the last slab
 * of each output.
 */
#include "run.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A failure elsewhere is noticed between calls, so they are kept to about this size. */
enum { CALL_BYTES = 8 << 20 };

typedef struct slab {
    char *samples;
    size_t capacity;
    span held; /* may stick out past an edge, as a region does */
} slab;

struct stream {
    clf_image whole;
    int axis;
    int64_t length;     /* along that axis */
    size_t layer_bytes; /* of one slice, or one row */
    slab current, other;

    /* The thread, while there is one, owns `other` and the rest. */
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;
    span to_write;
    clf_error fault;
};

int stream_axis(const clf_shape *shape)
{
    return shape->extent[CLF_Z] > 1 ? CLF_Z : CLF_Y;
}

clf_status stream_create(const clf_image *image, stream **made, clf_error *err)
{
    stream *s = *made = calloc(1, sizeof *s);
    if (!s)
        return OUT_OF_MEMORY(err);
    const clf_shape shape = image_shape(image);
    s->whole = *image;
    s->axis = stream_axis(&shape);
    s->length = shape.extent[s->axis];
    s->layer_bytes = clf_image_bytes(image) / (size_t)s->length;
    return CLF_OK;
}

static bool holds(const slab *part, span wanted)
{
    return part->held.begin <= wanted.begin && wanted.end <= part->held.end;
}

static char *layer_in(const stream *s, const slab *part, int64_t position)
{
    return part->samples + (size_t)(position - part->held.begin) * s->layer_bytes;
}

/* Has the caller fill or take some layers of `other`. */
static void call_back(stream *s, span layers)
{
    const int64_t most = clf_max(1, CALL_BYTES / (int64_t)s->layer_bytes);
    clf_box box = {.extent = {s->whole.width, s->whole.height, 1}};
    for (int64_t at = layers.begin; at < layers.end && !s->fault.status && !s->is_stopping;
         at += box.extent[s->axis]) {
        box.origin[s->axis] = clf_modulo(at, s->length);
        box.extent[s->axis] =
            clf_min(clf_min(most, layers.end - at), s->length - box.origin[s->axis]);
        clf_error told = {.message = "a region callback failed"};
        told.status =
            s->whole.region(s->whole.region_user, &box, layer_in(s, &s->other, at), &told);
        if (told.status)
            s->fault = told;
    }
}

/* What the two slabs share is copied, so that a file is read once, in order. */
static void *read_other(void *argument)
{
    stream *s = argument;
    span missing = s->other.held;
    if (holds(&s->current, (span){missing.begin, missing.begin + 1})) {
        const int64_t shared = clf_min(missing.end, s->current.held.end) - missing.begin;
        memcpy(s->other.samples, layer_in(s, &s->current, missing.begin),
               (size_t)shared * s->layer_bytes);
        missing.begin += shared;
    }
    call_back(s, missing);
    return NULL;
}

static void *write_other(void *argument)
{
    stream *s = argument;
    call_back(s, s->to_write);
    return NULL;
}

static void start(stream *s, void *(*work)(void *))
{
    s->has_thread = pthread_create(&s->thread, NULL, work, s) == 0;
    if (!s->has_thread)
        work(s);
}

clf_status stream_wait(stream *s, clf_error *err)
{
    if (s->has_thread)
        pthread_join(s->thread, NULL);
    s->has_thread = false;
    return s->fault.status ? CLF_FAIL(err, s->fault.status, "%s", s->fault.message) : CLF_OK;
}

static clf_status make_room(const stream *s, slab *part, span wanted, clf_error *err)
{
    const size_t bytes = (size_t)(wanted.end - wanted.begin) * s->layer_bytes;
    if (part->capacity < bytes) {
        free(part->samples);
        part->samples = os_allocate_pages(bytes);
        part->capacity = part->samples ? bytes : 0;
    }
    part->held = part->samples ? wanted : (span){0};
    return part->samples ? CLF_OK : OUT_OF_MEMORY(err);
}

static void swap_slabs(stream *s)
{
    const slab was_current = s->current;
    s->current = s->other;
    s->other = was_current;
}

static void show_current(const stream *s, binding *bound)
{
    clf_shape shape = image_shape(&s->whole);
    shape.extent[s->axis] = s->current.held.end - s->current.held.begin;
    bound->image = shape_image(&shape);
    bound->image.data = s->current.samples;
    bound->corner[s->axis] = s->current.held.begin;
    bound->sticks_out = s->current.held.begin < 0 || s->current.held.end > s->length;
}

static bool is_exactly(const slab *part, span wanted)
{
    return part->held.begin == wanted.begin && part->held.end == wanted.end;
}

clf_status stream_read(binding *bound, span now, span next, clf_error *err)
{
    stream *s = bound->stream;
    if (!is_exactly(&s->current, now)) {
        CLF_TRY(stream_wait(s, err));
        if (!is_exactly(&s->other, now)) {
            CLF_TRY(make_room(s, &s->other, now, err));
            read_other(s);
            CLF_TRY(stream_wait(s, err));
        }
        swap_slabs(s);
        if (next.end > next.begin && !is_exactly(&s->current, next)) {
            CLF_TRY(make_room(s, &s->other, next, err));
            start(s, read_other);
        }
    }
    show_current(s, bound);
    return CLF_OK;
}

clf_status stream_prepare(binding *bound, span now, clf_error *err)
{
    CLF_TRY(make_room(bound->stream, &bound->stream->current, now, err));
    show_current(bound->stream, bound);
    return CLF_OK;
}

clf_status stream_write(stream *s, span finished, clf_error *err)
{
    CLF_TRY(stream_wait(s, err));
    swap_slabs(s);
    s->to_write = finished;
    start(s, write_other);
    return CLF_OK;
}

void stream_destroy(stream *s)
{
    if (!s)
        return;
    s->is_stopping = true;
    stream_wait(s, NULL);
    free(s->current.samples);
    free(s->other.samples);
    free(s);
}
