/* Copies some of an image's channels, for selections that the host makes. */
#include "image.h"

#include <string.h>

/* One core copies far more slowly than memory allows, so threads share a large copy. */
enum { MAX_THREADS = 8, LEAST_SAMPLES_PER_THREAD = 1 << 20 };

/* The sizes are constants here, so that each copy compiles to one move. */
static inline void copy_sample(char *to, const char *from, size_t bytes)
{
    if (bytes == 4)
        memcpy(to, from, 4);
    else if (bytes == 2)
        memcpy(to, from, 2);
    else
        *to = *from;
}

/* Returns the start of the image's row that is this row of a box, counted through all its slices.
 */
static char *row_of(const clf_image *image, const clf_box *box, int64_t row)
{
    const int64_t y = clf_modulo(box->origin[CLF_Y] + row % box->extent[CLF_Y], image->height);
    const int64_t z = clf_modulo(box->origin[CLF_Z] + row / box->extent[CLF_Y], image->depth);
    return (char *)image->data + z * image->z_stride + y * image->y_stride;
}

static inline void exchange(const clf_image *image, channel_list list, const clf_box *box,
                            int64_t first, int64_t count, char *packed, bool gathers)
{
    const size_t sample = clf_type_size(image->type);
    const int64_t box_row = box->extent[CLF_X] * list.count, stride = image->channel_stride;
    for (const int64_t end = first + count; first < end;) {
        char *row = row_of(image, box, first / box_row);
        const int64_t row_end = clf_min(end, first - first % box_row + box_row);
        int64_t x = clf_modulo(box->origin[CLF_X] + first % box_row / list.count, image->width);
        for (int64_t place = first % list.count; first < row_end; place = 0) {
            char *pixel = row + x * image->x_stride;
            const int64_t last = clf_min(list.count, place + row_end - first);
            for (first += last - place; place < last; place++, packed += sample) {
                if (gathers)
                    copy_sample(packed, pixel + list.at[place] * stride, sample);
                else if (list.at[place] >= 0)
                    copy_sample(pixel + list.at[place] * stride, packed, sample);
            }
            x = x + 1 < image->width ? x + 1 : 0;
        }
    }
}

void image_gather_channels(const clf_image *image, channel_list list, const clf_box *box,
                           int64_t first, int64_t count, void *packed)
{
    if (list.at)
        exchange(image, list, box, first, count, packed, true);
    else
        image_gather(image, box, first, count, packed);
}

void image_scatter_channels(const clf_image *image, channel_list list, const clf_box *box,
                            int64_t first, int64_t count, const void *packed)
{
    if (list.at)
        exchange(image, list, box, first, count, (char *)packed, false);
    else
        image_scatter(image, box, first, count, packed);
}

/* This is one thread's part of image_copy_channels. */
typedef struct row_copy {
    const clf_image *from, *to;
    const clf_box *from_box, *to_box;
    const int64_t *targets;
    int64_t begin, end; /* The part is these rows of the boxes. */
    os_thread thread;
} row_copy;

static void copy_rows(void *argument)
{
    const row_copy *part = argument;
    /* These are copies, so that the compiler knows that the stores leave them alone. */
    const clf_image from = *part->from, to = *part->to;
    const int64_t *targets = part->targets;
    const size_t sample = clf_type_size(from.type);
    for (int64_t row = part->begin; row < part->end; row++) {
        const char *source = row_of(&from, part->from_box, row);
        char *target = row_of(&to, part->to_box, row) + part->to_box->origin[CLF_X] * to.x_stride;
        int64_t x = clf_modulo(part->from_box->origin[CLF_X], from.width);
        for (int64_t left = part->to_box->extent[CLF_X]; left > 0; left--, target += to.x_stride) {
            for (int64_t channel = 0; channel < from.channels; channel++)
                if (targets[channel] >= 0)
                    copy_sample(target + targets[channel] * to.channel_stride,
                                source + x * from.x_stride + channel * from.channel_stride, sample);
            x = x + 1 < from.width ? x + 1 : 0;
        }
    }
}

void image_copy_channels(const clf_image *from, const clf_box *from_box, const clf_image *to,
                         const clf_box *to_box, const int64_t *targets)
{
    const int64_t rows = to_box->extent[CLF_Y] * to_box->extent[CLF_Z];
    const int64_t wanted = clf_volume(to_box->extent) * from->channels / LEAST_SAMPLES_PER_THREAD;
    const int64_t count = clf_max(clf_min(wanted, clf_min(MAX_THREADS, os_processor_count())), 1);
    row_copy parts[MAX_THREADS];
    for (int64_t i = 0; i < count; i++)
        parts[i] = (row_copy){
            from, to, from_box, to_box, targets, rows * i / count, rows * (i + 1) / count};
    /* The calling thread does the first part, and any part that gets no thread of its own. */
    for (int64_t i = count; i-- > 0;)
        if (i == 0 || !os_thread_start(&parts[i].thread, copy_rows, &parts[i]))
            copy_rows(&parts[i]);
    for (int64_t i = 0; i < count; i++)
        os_thread_join(&parts[i].thread);
}
