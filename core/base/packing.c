/* Copies samples between host images of any strides and packed memory, or from image to image.
 *
 * All of it comes down to one loop, which copies the same few bytes of each pixel in a row. Those
 * bytes are a run of channels that are neighbours on both sides: a whole pixel of a renderer's
 * buffer, a layer of a wide image, or one sample of a planar one.
 */
#include "image.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A row with several runs is copied in blocks of about this size, which stay in the cache. */
    BLOCK_BYTES = 16 << 10,
    /* Pixels that lie this far apart fill a page so soon that the processor's own prefetching,
     * which stops at its end, falls behind. The loop then asks for them a number of pixels ahead.
     */
    WIDE_STRIDE = 16,
    PREFETCHED_PIXELS = 64,
    /* A thread copies about this many samples from image to image at a time. */
    SAMPLES_PER_PART = 1 << 16,
};

/* These are neighbouring pixels of one row. */
typedef struct pixels {
    char *first;
    int64_t x_stride, channel_stride;
} pixels;

static inline void copy_each(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                             int64_t count, size_t bytes)
{
    const bool is_wide = llabs(to_stride) >= WIDE_STRIDE || llabs(from_stride) >= WIDE_STRIDE;
    for (int64_t i = 0; i < count; i++) {
        if (is_wide) {
            __builtin_prefetch(from + (i + PREFETCHED_PIXELS) * from_stride);
            __builtin_prefetch(to + (i + PREFETCHED_PIXELS) * to_stride, 1);
        }
        memcpy(to + i * to_stride, from + i * from_stride, bytes);
    }
}

/* Copies `bytes` bytes of each of `count` pixels. The sizes of the usual pixels are constants here,
 * so that each copy compiles to a move or two. */
static void copy_run(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                     int64_t count, size_t bytes)
{
    if (to_stride == (int64_t)bytes && from_stride == (int64_t)bytes) {
        memcpy(to, from, (size_t)count * bytes);
        return;
    }
    switch (bytes) {
    case 1: copy_each(to, to_stride, from, from_stride, count, 1); break;
    case 2: copy_each(to, to_stride, from, from_stride, count, 2); break;
    case 3: copy_each(to, to_stride, from, from_stride, count, 3); break;
    case 4: copy_each(to, to_stride, from, from_stride, count, 4); break;
    case 6: copy_each(to, to_stride, from, from_stride, count, 6); break;
    case 8: copy_each(to, to_stride, from, from_stride, count, 8); break;
    case 12: copy_each(to, to_stride, from, from_stride, count, 12); break;
    case 16: copy_each(to, to_stride, from, from_stride, count, 16); break;
    default: copy_each(to, to_stride, from, from_stride, count, bytes);
    }
}

/* This pairs the channels from `begin` up to `end` of one side, which is usually packed memory,
 * with the channels of an image. */
typedef struct pairing {
    const int64_t *list; /* This has the image's channel for each, or is NULL for the same one. */
    int64_t begin, end;
    int64_t sample_bytes;
    bool from_image;
} pairing;

/* Returns how many channels from `first` on are neighbours in the image too. */
static int64_t run_length(const pairing *pairs, int64_t first)
{
    if (!pairs->list)
        return pairs->end - first;
    int64_t length = 1;
    while (first + length < pairs->end &&
           pairs->list[first + length] == pairs->list[first] + length)
        length++;
    return length;
}

static void copy_pixels(pixels image, pixels other, int64_t count, const pairing *pairs)
{
    const int64_t sample = pairs->sample_bytes;
    const bool has_runs = image.channel_stride == sample && other.channel_stride == sample;
    const bool is_one_run = has_runs && !pairs->list;
    const int64_t pixel_bytes = clf_max(llabs(image.x_stride), llabs(other.x_stride));
    const int64_t block = is_one_run ? count : clf_div_up(BLOCK_BYTES, pixel_bytes);
    for (int64_t x = 0; x < count; x += block) {
        for (int64_t k = pairs->begin, length; k < pairs->end; k += length) {
            const int64_t channel = pairs->list ? pairs->list[k] : k;
            length = has_runs && channel >= 0 ? run_length(pairs, k) : 1;
            if (channel < 0)
                continue;
            char *here = image.first + x * image.x_stride + channel * image.channel_stride;
            char *there =
                other.first + x * other.x_stride + (k - pairs->begin) * other.channel_stride;
            const int64_t in_block = clf_min(block, count - x);
            const size_t bytes = (size_t)(length * sample);
            if (pairs->from_image)
                copy_run(there, other.x_stride, here, image.x_stride, in_block, bytes);
            else
                copy_run(here, image.x_stride, there, other.x_stride, in_block, bytes);
        }
    }
}

/* Finds the image's pixels from pixel number `first` of a box on. It lowers `*count` to the number
 * that follow there, before the row of the box or that of the image ends. */
static pixels pixels_at(const clf_image *image, const clf_box *box, int64_t first, int64_t *count)
{
    const int64_t row = first / box->extent[CLF_X], column = first % box->extent[CLF_X];
    const int64_t x = clf_modulo(box->origin[CLF_X] + column, image->width);
    const int64_t y = clf_modulo(box->origin[CLF_Y] + row % box->extent[CLF_Y], image->height);
    const int64_t z = clf_modulo(box->origin[CLF_Z] + row / box->extent[CLF_Y], image->depth);
    *count = clf_min(*count, clf_min(box->extent[CLF_X] - column, image->width - x));
    const int64_t offset = x * image->x_stride + y * image->y_stride + z * image->z_stride;
    return (pixels){(char *)image->data + offset, image->x_stride, image->channel_stride};
}

/* The samples may start and end within a pixel, which then gets a turn of its own. */
static void exchange(const clf_image *image, channel_list list, const clf_box *box, int64_t first,
                     int64_t count, char *packed, bool from_image)
{
    const int64_t sample = (int64_t)clf_type_size(image->type);
    const int64_t channels = listed_channels(image, list);
    for (int64_t done = 0; done < count;) {
        const int64_t begin = (first + done) % channels, left = count - done;
        const pairing pairs = {list.at, begin, clf_min(channels, begin + left), sample, from_image};
        int64_t pixel_count = pairs.end - begin == channels ? left / channels : 1;
        const pixels own = pixels_at(image, box, (first + done) / channels, &pixel_count);
        copy_pixels(own, (pixels){packed + done * sample, channels * sample, sample}, pixel_count,
                    &pairs);
        done += pixel_count * (pairs.end - begin);
    }
}

void image_gather_channels(const clf_image *image, channel_list list, const clf_box *box,
                           int64_t first, int64_t count, void *packed)
{
    exchange(image, list, box, first, count, packed, true);
}

void image_scatter_channels(const clf_image *image, channel_list list, const clf_box *box,
                            int64_t first, int64_t count, const void *packed)
{
    exchange(image, list, box, first, count, (char *)packed, false);
}

void image_gather(const clf_image *image, const clf_box *box, int64_t first, int64_t count,
                  void *packed)
{
    image_gather_channels(image, ALL_CHANNELS, box, first, count, packed);
}

void image_scatter(const clf_image *image, const clf_box *box, int64_t first, int64_t count,
                   const void *packed)
{
    image_scatter_channels(image, ALL_CHANNELS, box, first, count, packed);
}

typedef struct box_copy {
    const clf_image *from, *to;
    const clf_box *from_box, *to_box;
    const int64_t *targets;
} box_copy;

static void copy_part(const void *job, int64_t index, int64_t part_count)
{
    const box_copy *copy = job;
    const pairing pairs = {copy->targets, 0, copy->from->channels,
                           (int64_t)clf_type_size(copy->from->type)};
    const int64_t total = clf_volume(copy->to_box->extent), share = clf_div_up(total, part_count);
    const int64_t end = clf_min(total, (index + 1) * share);
    for (int64_t first = index * share, count; first < end; first += count) {
        count = end - first;
        const pixels from = pixels_at(copy->from, copy->from_box, first, &count);
        const pixels to = pixels_at(copy->to, copy->to_box, first, &count);
        copy_pixels(to, from, count, &pairs);
    }
}

void image_copy_channels(thread_pool *pool, const clf_image *from, const clf_box *from_box,
                         const clf_image *to, const clf_box *to_box, const int64_t *targets)
{
    const box_copy copy = {from, to, from_box, to_box, targets};
    const int64_t samples = clf_volume(to_box->extent) * from->channels;
    thread_pool_run(pool, copy_part, &copy, clf_div_up(samples, SAMPLES_PER_PART));
}
