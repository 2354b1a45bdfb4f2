/* Reads an animated PNG.
 *
 * A frame is a chunk fcTL, which places a rectangle on a canvas, and then the rectangle's samples
 * in chunks IDAT or fdAT. The chunks fcTL and fdAT start with a running number. libpng decodes the
 * rectangle from a still PNG that is put together in memory. The canvas starts as zeros.
 */
#include "io/simple/internal.h"

#include <inttypes.h>
#include <stdlib.h>

/* These are offsets in the data of the chunk fcTL. */
enum { FCTL_WIDTH = 4, FCTL_HEIGHT = 8, FCTL_X = 12, FCTL_Y = 16, FCTL_DELAY = 20 };
enum { FCTL_DELAY_DIVISOR = 22, FCTL_DISPOSAL = 24, FCTL_BLENDS = 25, FCTL_BYTES = 26 };
enum {
    DELAY_BYTES = 2,
    DEFAULT_DELAY_DIVISOR = 100,
    MAX_FRAMES = 1 << 20,
    MAX_PALETTE_BYTES = 768
};

/* This is what happens to a frame's rectangle once the frame has been shown. */
typedef enum disposal { KEEP, CLEAR, RESTORE } disposal;

typedef struct frame_control {
    chunk place; /* The frame's samples follow this chunk. */
    int64_t x, y, width, height;
    double seconds;
    disposal after;
    bool blends; /* The frame is laid over the canvas, and does not replace it. */
} frame_control;

struct animation {
    LIST(frame_control) frames;
    uint8_t header[IHDR_BYTES];
    text palette; /* These are the whole chunks PLTE and tRNS. */
    char *canvas; /* The next frame is drawn on this. */
    int64_t next_frame;
};

static clf_status damaged(clf_error *err)
{
    return BAD_FILE(err, "its animation is damaged");
}

static clf_status read_intact(clf_reader *reader, const chunk *at, uint8_t **data, clf_error *err)
{
    CLF_TRY(read_chunk(reader, at, data, err));
    return *data ? CLF_OK : damaged(err);
}

/* ---- Listing the frames ------------------------------------------------------------------- */

static clf_status add_frame(const clf_image *shape, animation *movie, const chunk *at,
                            const uint8_t *data, clf_error *err)
{
    const uint64_t divisor = unsigned_from_bytes(data + FCTL_DELAY_DIVISOR, DELAY_BYTES, true);
    const frame_control frame = {
        .place = *at,
        .x = chunk_number(data, FCTL_X),
        .y = chunk_number(data, FCTL_Y),
        .width = chunk_number(data, FCTL_WIDTH),
        .height = chunk_number(data, FCTL_HEIGHT),
        .seconds = (double)unsigned_from_bytes(data + FCTL_DELAY, DELAY_BYTES, true) /
                   (double)(divisor ? divisor : DEFAULT_DELAY_DIVISOR),
        .after = data[FCTL_DISPOSAL],
        .blends = data[FCTL_BLENDS]};
    if (frame.width == 0 || frame.height == 0 || frame.x + frame.width > shape->width ||
        frame.y + frame.height > shape->height || data[FCTL_DISPOSAL] > RESTORE ||
        data[FCTL_BLENDS] > 1)
        return damaged(err);
    if (movie->frames.count == MAX_FRAMES)
        return BAD_FILE(err, "it is past the limit of 2^20 frames");
    return LIST_PUSH(movie->frames, frame) ? CLF_OK : OUT_OF_MEMORY(err);
}

/* Takes what the frames need from a chunk IHDR, PLTE, tRNS or fcTL. */
static clf_status take_chunk(clf_reader *reader, animation *movie, const chunk *at, clf_error *err)
{
    const bool is_header = is_chunk(at, "IHDR"), is_frame = is_chunk(at, "fcTL");
    if (is_header || is_frame ? at->bytes != (is_header ? IHDR_BYTES : FCTL_BYTES)
                              : at->bytes > MAX_PALETTE_BYTES ||
                                    movie->palette.length > (size_t)2 * MAX_PALETTE_BYTES)
        return damaged(err);
    uint8_t *data;
    CLF_TRY(read_intact(reader, at, &data, err));
    clf_status status = CLF_OK;
    if (is_frame)
        status = add_frame(&reader->shape, movie, at, data, err);
    else if (is_header)
        memcpy(movie->header, data, IHDR_BYTES);
    else
        append_chunk(&movie->palette, at->name, data, at->bytes);
    free(data);
    return movie->palette.failed ? OUT_OF_MEMORY(err) : status;
}

/* Checks the running number of a chunk fcTL or fdAT, which shows if one is missing or misplaced. */
static clf_status check_order(clf_reader *reader, const chunk *at, uint32_t expected,
                              clf_error *err)
{
    uint8_t number[CHUNK_NUMBER_BYTES];
    CLF_TRY(reader_seek(reader, at->data, err));
    CLF_TRY(reader_read_bytes(reader, number, sizeof number, err));
    return at->bytes >= sizeof number && chunk_number(number, 0) == expected ? CLF_OK
                                                                             : damaged(err);
}

/* Deals with the picture that a viewer of still PNGs shows, when its samples are reached. It is
 * either no frame, or the first one, which then covers the canvas. */
static clf_status check_still(clf_reader *reader, const animation *movie, clf_error *err)
{
    if (movie->frames.count == 0)
        return reader_leaves_behind(reader, "the animation's still picture", err);
    const frame_control *first = movie->frames.at;
    const bool covers =
        first->width == reader->shape.width && first->height == reader->shape.height;
    return movie->frames.count == 1 && covers ? CLF_OK : damaged(err);
}

static clf_status list_frames(clf_reader *reader, animation *movie, clf_error *err)
{
    uint32_t numbered = 0;
    bool has_still = false;
    chunk at = before_first_chunk(reader->data_offset);
    while (next_chunk(reader, &at)) {
        const bool is_shared =
            is_chunk(&at, "IHDR") || is_chunk(&at, "PLTE") || is_chunk(&at, "tRNS");
        if (is_chunk(&at, "fcTL") || is_chunk(&at, "fdAT"))
            CLF_TRY(check_order(reader, &at, numbered++, err));
        if (is_chunk(&at, "fcTL") || (is_shared && !has_still))
            CLF_TRY(take_chunk(reader, movie, &at, err));
        if (is_chunk(&at, "IDAT") && !has_still)
            CLF_TRY(check_still(reader, movie, err));
        has_still |= is_chunk(&at, "IDAT");
    }
    return is_chunk(&at, "IEND") ? CLF_OK : BAD_FILE(err, "the file is cut short");
}

static clf_status note_interval(clf_reader *reader, const animation *movie, clf_error *err)
{
    const double seconds = movie->frames.at[0].seconds;
    for (size_t i = 1; i < movie->frames.count; i++)
        if (movie->frames.at[i].seconds != seconds)
            return reader_leaves_behind(reader, "the uneven delays between the frames", err);
    return clf_metadata_set(&reader->shape.metadata, CLF_FRAME_INTERVAL,
                            seconds > 0 ? &seconds : NULL, sizeof seconds, err);
}

clf_status open_animation(clf_reader *reader, int64_t frames, animation **made, clf_error *err)
{
    animation *movie = *made = calloc(1, sizeof *movie);
    if (!movie)
        return OUT_OF_MEMORY(err);
    CLF_TRY(list_frames(reader, movie, err));
    if (movie->frames.count == 0 || (int64_t)movie->frames.count != frames)
        return BAD_FILE(err, "its animation should have %" PRId64 " frames, but has %zu", frames,
                        movie->frames.count);
    reader->info.frames = frames;
    return note_interval(reader, movie, err);
}

void destroy_animation(animation *movie)
{
    if (!movie)
        return;
    free(movie->frames.at);
    free(movie->palette.chars);
    free(movie->canvas);
    free(movie);
}

/* ---- Drawing the frames ------------------------------------------------------------------- */

/* Appends a still PNG of a frame's rectangle. */
static clf_status build_still(clf_reader *reader, const animation *movie,
                              const frame_control *frame, text *still, clf_error *err)
{
    uint8_t header[IHDR_BYTES];
    memcpy(header, movie->header, sizeof header);
    unsigned_to_bytes((uint64_t)frame->width, header + IHDR_WIDTH, CHUNK_NUMBER_BYTES, true);
    unsigned_to_bytes((uint64_t)frame->height, header + IHDR_HEIGHT, CHUNK_NUMBER_BYTES, true);
    text_append(still, PNG_SIGNATURE, PNG_SIGNATURE_BYTES);
    append_chunk(still, "IHDR", header, sizeof header);
    if (movie->palette.length)
        text_append(still, movie->palette.chars, movie->palette.length);
    bool has_samples = false;
    for (chunk at = frame->place; next_chunk(reader, &at) && !is_chunk(&at, "fcTL");) {
        if (!is_chunk(&at, "IDAT") && !is_chunk(&at, "fdAT"))
            continue;
        const size_t skip = is_chunk(&at, "fdAT") ? CHUNK_NUMBER_BYTES : 0;
        if (at.bytes < skip)
            return damaged(err);
        uint8_t *data;
        CLF_TRY(read_intact(reader, &at, &data, err));
        append_chunk(still, "IDAT", data + skip, at.bytes - skip);
        free(data);
        has_samples = true;
    }
    append_chunk(still, "IEND", NULL, 0);
    return still->failed ? OUT_OF_MEMORY(err) : has_samples ? CLF_OK : damaged(err);
}

static double sample_at(const clf_image *shape, const char *pixel, int64_t channel)
{
    return shape->type == CLF_U8 ? ((const uint8_t *)pixel)[channel]
                                 : ((const uint16_t *)pixel)[channel];
}

/* Lays a pixel over another, where both have straight alpha. */
static void blend_pixel(const clf_image *shape, const char *top, char *bottom, size_t bytes)
{
    const int64_t last = shape->channels - 1;
    const double opaque = shape->type == CLF_U8 ? UINT8_MAX : UINT16_MAX;
    const double above = sample_at(shape, top, last);
    if (above == opaque)
        memcpy(bottom, top, bytes);
    if (above == opaque || above == 0)
        return;
    const double below = sample_at(shape, bottom, last) * (opaque - above) / opaque;
    double mixed[4];
    for (int64_t c = 0; c < last; c++)
        mixed[c] = (sample_at(shape, top, c) * above + sample_at(shape, bottom, c) * below) /
                   (above + below);
    mixed[last] = above + below;
    clf_samples_from_double(shape->type, mixed, bottom, (size_t)shape->channels);
}

/* Draws a decoded rectangle on `shown`, which is a copy of the canvas, and leaves the canvas ready
 * for the next frame. */
static void draw(const clf_image *shape, const frame_control *frame, const char *rectangle,
                 char *shown, char *canvas)
{
    const size_t pixel = (size_t)shape->channels * clf_type_size(shape->type);
    const size_t row = (size_t)frame->width * pixel;
    const bool blends = frame->blends && shape->channels % 2 == 0;
    for (int64_t y = frame->y; y < frame->y + frame->height; y++, rectangle += row) {
        const size_t start = (size_t)(y * shape->width + frame->x) * pixel;
        if (!blends)
            memcpy(shown + start, rectangle, row);
        for (size_t x = 0; blends && x < row; x += pixel)
            blend_pixel(shape, rectangle + x, shown + start + x, pixel);
        if (frame->after == KEEP)
            memmove(canvas + start, shown + start, row);
        else if (frame->after == CLEAR)
            memset(canvas + start, 0, row);
    }
}

/* Draws the next frame. `shown` may be the canvas itself, unless the frame is to be undone. */
static clf_status draw_next(clf_reader *reader, animation *movie, char *shown, clf_error *err)
{
    const frame_control *frame = &movie->frames.at[movie->next_frame];
    clf_image part = reader->shape;
    part.width = frame->width;
    part.height = frame->height;
    text still = {0};
    char *rectangle = malloc(clf_image_bytes(&part));
    clf_status status =
        rectangle ? build_still(reader, movie, frame, &still, err) : OUT_OF_MEMORY(err);
    if (!status)
        status = decode_png(reader, &still, false, &part, rectangle, err);
    if (!status) {
        draw(&reader->shape, frame, rectangle, shown, movie->canvas);
        movie->next_frame++;
    }
    free(still.chars);
    free(rectangle);
    return status;
}

clf_status read_animation(clf_reader *reader, animation *movie, int64_t frame, void *samples,
                          clf_error *err)
{
    const size_t bytes = clf_image_bytes(&reader->shape);
    if (!movie->canvas || frame < movie->next_frame) {
        free(movie->canvas);
        movie->canvas = calloc(1, bytes);
        movie->next_frame = 0;
    }
    if (!movie->canvas)
        return OUT_OF_MEMORY(err);
    while (movie->next_frame < frame) {
        if (movie->frames.at[movie->next_frame].after == RESTORE)
            movie->next_frame++;
        else
            CLF_TRY(draw_next(reader, movie, movie->canvas, err));
    }
    memcpy(samples, movie->canvas, bytes);
    return draw_next(reader, movie, samples, err);
}
