/* Host images, their shapes and their metadata, as the core handles them. */
#ifndef CLF_IMAGE_H
#define CLF_IMAGE_H

#include "thread_pool.h"

/* ---- Shapes (image.c) --------------------------------------------------------------------- */

/* Fails if a shape has no samples, has an unknown type, or is past the limits in types.h. */
clf_status shape_check(const clf_shape *shape, clf_error *err);

/* Returns a packed image of this shape, which has no samples and no metadata yet. */
clf_image shape_image(const clf_shape *shape);

/* Returns the box that covers all of a shape. */
clf_box whole_box(const clf_shape *shape);

/* Returns whether two shapes have the same width, height and depth. */
bool same_extents(const clf_shape *a, const clf_shape *b);

/* Returns the packed size of a box with these extents, and with the shape's type and channels. */
size_t box_bytes(const int64_t extent[CLF_AXES], const clf_shape *shape);

typedef struct shape_label {
    char chars[128];
} shape_label;

/* Returns words for a message, such as "768x512, 3 channels, u8". */
shape_label describe_shape(const clf_shape *shape);

/* ---- Images (image.c) --------------------------------------------------------------------- */

/* Checks a caller's image, and copies it with every default filled in. The other functions of this
 * section take only images that were resolved in this way. */
clf_status image_resolve(const clf_image *image, clf_image *resolved, clf_error *err);

/* Returns the image's type, extents, channels and geometry. */
clf_shape image_shape(const clf_image *image);

/* Returns whether each row's samples follow each other with no gaps, channels fastest. */
bool image_is_interleaved(const clf_image *image);

/* Returns whether the rows and the slices follow each other with no gaps too. */
bool image_is_packed(const clf_image *image);

/* Fails unless two images have the same extents, channels and type. */
clf_status check_copyable(const clf_image *from, const clf_image *to, clf_error *err);

/* Gives the range of bytes that the samples are spread over, counted from `data`. `*begin` is
 * negative if a stride is. */
void image_span(const clf_image *image, int64_t *begin, int64_t *end);

/* Returns the length of that range. */
size_t image_span_bytes(const clf_image *image);

/* ---- Packing (packing.c) ------------------------------------------------------------------ */

/* Copies `count` samples from an image to packed memory, starting at sample number `first` of
 * `box`. Where the box reaches past an edge of the image, it continues on the far side. */
void image_gather(const clf_image *image, const clf_box *box, int64_t first, int64_t count,
                  void *packed);

/* Copies samples from packed memory into an image, as the reverse of image_gather. */
void image_scatter(const clf_image *image, const clf_box *box, int64_t first, int64_t count,
                   const void *packed);

/* These are some of an image's channels, by their numbers. */
typedef struct channel_list {
    const int64_t *at;
    int64_t count;
} channel_list;

#define ALL_CHANNELS ((channel_list){0})

/* Returns how many channels a list takes of an image. */
static inline int64_t listed_channels(const clf_image *image, channel_list list)
{
    return list.at ? list.count : image->channels;
}

/* These work as image_gather and image_scatter do, but each packed pixel has the listed channels of
 * the image, or all of them for ALL_CHANNELS. Scattering skips an entry that is negative. */
void image_gather_channels(const clf_image *image, channel_list list, const clf_box *box,
                           int64_t first, int64_t count, void *packed);
void image_scatter_channels(const clf_image *image, channel_list list, const clf_box *box,
                            int64_t first, int64_t count, const void *packed);

/* Copies each channel of a box of `from` to the channel of `to` that `targets` gives for it, unless
 * that is negative, or to the same channel if `targets` is NULL. The boxes have equal extents, and
 * share no samples. The pool's threads share the work. */
void image_copy_channels(thread_pool *pool, const clf_image *from, const clf_box *from_box,
                         const clf_image *to, const clf_box *to_box, const int64_t *targets);

/* ---- Channel names and metadata (layers.c, metadata.c) ------------------------------------ */

/* Returns the channels' names, each followed by a zero byte. Returns NULL unless the metadata has
 * exactly one name for each channel. */
const char *channel_names(const clf_image *image);

/* Gives the layer with this number, counted from 0, and returns whether there is one. */
bool image_layer_at(const clf_image *image, size_t index, clf_layer *layer);

/* Describes the error that no layer is called `name`, and lists the layers that there are. */
void error_no_layer(const clf_image *image, const char *name, clf_error *err);

/* Adds all entries of `from` to `*to`. */
clf_status metadata_copy(const clf_metadata *from, clf_metadata **to, clf_error *err);

#endif
