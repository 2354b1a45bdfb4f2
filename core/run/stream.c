/* Streams an image through the host's region callback, one slab at a time.
 *
 * A stream has two slabs. The device works on the current one. Meanwhile a thread reads the next
 * slab of an input into the other, or hands the previous slab of an output to the host from there.
 *
 * In this file a slice is one step along the streaming axis, which for a 2D image is a row.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* The thread can only be stopped between callbacks, so each is kept to about this many bytes. */
enum { CALL_BYTES = 8 << 20 };

typedef struct slab {
    char *samples;
    size_t capacity;
    span held; /* These slices may stick out past an edge, as a region may. */
} slab;

struct stream {
    clf_image whole;
    int axis;
    int64_t length; /* along that axis */
    size_t slice_bytes;
    slab current, other;

    /* While the thread runs, only it may touch `other` and the fields after `is_stopping`. */
    os_thread thread;
    atomic_bool is_stopping;
    span to_write;
    int64_t *delivered;
    clf_error fault;
};

clf_status stream_create(const clf_image *image, int64_t *delivered, stream **made, clf_error *err)
{
    stream *s = *made = calloc(1, sizeof *s);
    if (!s)
        return OUT_OF_MEMORY(err);
    const clf_shape shape = image_shape(image);
    s->whole = *image;
    s->delivered = delivered;
    s->axis = stream_axis(shape.extent);
    s->length = shape.extent[s->axis];
    s->slice_bytes = clf_image_bytes(image) / (size_t)s->length;
    return CLF_OK;
}

static char *slice_in(const stream *s, const slab *part, int64_t position)
{
    return part->samples + (size_t)(position - part->held.begin) * s->slice_bytes;
}

/* Has the host's callback fill or take some slices of `other`. No box crosses the image's edge.
 * Returns where it has stopped. */
static int64_t call_back(stream *s, span slices)
{
    const int64_t most = clf_max(1, CALL_BYTES / (int64_t)s->slice_bytes);
    clf_box box = {.extent = {s->whole.width, s->whole.height, 1}};
    int64_t at = slices.begin;
    for (; at < slices.end && !s->fault.status && !s->is_stopping; at += box.extent[s->axis]) {
        box.origin[s->axis] = clf_modulo(at, s->length);
        box.extent[s->axis] =
            clf_min(clf_min(most, slices.end - at), s->length - box.origin[s->axis]);
        clf_error reported = {.message = "a region callback failed"};
        reported.status =
            s->whole.region(s->whole.region_user, &box, slice_in(s, &s->other, at), &reported);
        if (reported.status)
            s->fault = reported;
    }
    return at;
}

/* Fills `other`. Slices that the current slab has too, which are its halo, are copied from there,
 * so that a file is read only once. That is in order unless the pass flips or warps it. */
static void read_other(void *argument)
{
    stream *s = argument;
    const span wanted = s->other.held;
    span shared = {clf_max(wanted.begin, s->current.held.begin),
                   clf_min(wanted.end, s->current.held.end)};
    if (shared.begin < shared.end)
        memcpy(slice_in(s, &s->other, shared.begin), slice_in(s, &s->current, shared.begin),
               (size_t)(shared.end - shared.begin) * s->slice_bytes);
    else
        shared = (span){wanted.end, wanted.end};
    call_back(s, (span){wanted.begin, shared.begin});
    call_back(s, (span){shared.end, wanted.end});
}

static void write_other(void *argument)
{
    stream *s = argument;
    *s->delivered =
        call_back(s, (span){clf_max(s->to_write.begin, *s->delivered), s->to_write.end});
}

/* Does the work on the stream's thread, or at once if the system has no thread to give. */
static void start(stream *s, void (*work)(void *))
{
    if (!os_thread_start(&s->thread, work, s))
        work(s);
}

clf_status stream_wait(stream *s, clf_error *err)
{
    os_thread_join(&s->thread);
    return s->fault.status ? CLF_FAIL(err, s->fault.status, "%s", s->fault.message) : CLF_OK;
}

static clf_status make_room(const stream *s, slab *part, span wanted, clf_error *err)
{
    const size_t bytes = (size_t)(wanted.end - wanted.begin) * s->slice_bytes;
    if (part->capacity < bytes) {
        os_free_pages(part->samples);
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

static void bind_current_slab(const stream *s, binding *bound)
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
        /* Nothing has been read ahead for the first slab of a pass. */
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
    bind_current_slab(s, bound);
    return CLF_OK;
}

clf_status stream_prepare(binding *bound, span now, clf_error *err)
{
    CLF_TRY(make_room(bound->stream, &bound->stream->current, now, err));
    bind_current_slab(bound->stream, bound);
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

static void free_slab(slab *part)
{
    os_free_pages(part->samples);
    *part = (slab){0};
}

clf_status stream_rest(stream *s, span kept, clf_error *err)
{
    CLF_TRY(stream_wait(s, err));
    free_slab(&s->other);
    if (!is_exactly(&s->current, kept))
        free_slab(&s->current);
    return CLF_OK;
}

clf_status stream_stop(stream *s, clf_error *err)
{
    s->is_stopping = true;
    return stream_wait(s, err);
}

void stream_destroy(stream *s)
{
    if (!s)
        return;
    stream_stop(s, NULL);
    free_slab(&s->current);
    free_slab(&s->other);
    free(s);
}
