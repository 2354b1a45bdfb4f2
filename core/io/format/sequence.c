/* Finds the pictures that follow each other in one file, as they do in a pipe from ffmpeg.
 *
 * Each run of pictures with one shape is an image whose frames they are. Nearly every file has one
 * run. If it has more, the caller must select one.
 */
#include "io/format/format.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_PICTURES = 1 << 20, MAX_BLANKS_BETWEEN = 256, NUMBER_BYTES = 24 };

/* So few bytes after the last picture go unmentioned. After a raster, that is a line break. */
enum { MAX_SPARE_RASTER_BYTES = 2, MAX_SPARE_BYTES = 16 };

/* Moves `*at` to the next picture's signature, past any blanks. Returns false if none follows. */
static bool find_next(clf_reader *reader, int64_t *at)
{
    char ahead[MAX_BLANKS_BETWEEN + SIGNATURE_BYTES] = {0};
    if (*at >= reader->input.bytes || !os_seek(reader->input.file, *at, SEEK_SET) ||
        fread(ahead, 1, sizeof ahead, reader->input.file) == 0)
        return false;
    int blanks = 0;
    while (blanks < MAX_BLANKS_BETWEEN && is_blank(ahead[blanks]))
        blanks++;
    *at += blanks;
    return reader->format->recognises(ahead + blanks);
}

static clf_status add_picture(clf_reader *reader, const sequence_rules *rules,
                              picture_sequence *all, int64_t start, clf_error *err)
{
    if (all->pictures.count == MAX_PICTURES)
        return BAD_FILE(err, "it is past the limit of 2^20 pictures");
    stored_picture found = {.start = start};
    clf_status status = rules->measure(reader, &found, err);
    if (all->pictures.count > 0) {
        if (!status && found.is_broken)
            status = BAD_FILE(err, "it is damaged, or the file is cut short");
        char place[NUMBER_BYTES + sizeof "picture "];
        snprintf(place, sizeof place, "picture %zu", all->pictures.count + 1);
        error_within(err, status, place);
    }
    CLF_TRY(status);
    return LIST_PUSH(all->pictures, found) ? CLF_OK : OUT_OF_MEMORY(err);
}

static clf_status name_spare_bytes(clf_reader *reader, const sequence_rules *rules, int64_t end,
                                   clf_error *err)
{
    const int64_t spare = reader->input.bytes - end;
    if (spare <= (rules->is_raster ? MAX_SPARE_RASTER_BYTES : MAX_SPARE_BYTES))
        return CLF_OK;
    char phrase[NUMBER_BYTES + sizeof " bytes after the last picture"];
    snprintf(phrase, sizeof phrase, "%" PRId64 " bytes after the last picture", spare);
    if (!rules->is_raster)
        return reader_leaves_behind(reader, phrase, err);
    reader_warn(reader, "ignored %s", phrase);
    return CLF_OK;
}

static clf_status find_pictures(clf_reader *reader, const sequence_rules *rules,
                                picture_sequence *all, clf_error *err)
{
    int64_t at = 0;
    const stored_picture *last;
    do {
        CLF_TRY(add_picture(reader, rules, all, at, err));
        last = &all->pictures.at[all->pictures.count - 1];
        at = last->end;
    } while (!last->is_broken && find_next(reader, &at));
    return last->is_broken ? CLF_OK : name_spare_bytes(reader, rules, last->end, err);
}

static bool continues_run(const stored_picture *first, const stored_picture *next)
{
    return first->width == next->width && first->height == next->height &&
           first->channels == next->channels && first->type == next->type &&
           !first->animated_frames && !next->animated_frames;
}

static size_t run_length(const picture_sequence *all, size_t first)
{
    size_t end = first + 1;
    while (end < all->pictures.count &&
           continues_run(&all->pictures.at[first], &all->pictures.at[end]))
        end++;
    return end - first;
}

static clf_status refuse_unequal(const stored_picture *first, size_t index, clf_error *err)
{
    const stored_picture *other = first + index;
    if (first->animated_frames || other->animated_frames)
        return BAD_FILE(err, "it holds an animation and further pictures; choose with --select, "
                             "from those that --info lists");
    return BAD_FILE(
        err,
        "its pictures differ, so they are not frames of one series: picture 1 is "
        "%" PRId64 "x%" PRId64 "x%" PRId64 " %s, but picture %zu is %" PRId64 "x%" PRId64
        "x%" PRId64 " %s. Choose with --select, from those that --info lists",
        first->width, first->height, first->channels, clf_type_name(first->type), index + 1,
        other->width, other->height, other->channels, clf_type_name(other->type));
}

/* Lists each run as an image, and makes the selected one the reader's. */
static clf_status select_run(clf_reader *reader, picture_sequence *all, const char *select,
                             clf_error *err)
{
    reader->info.frames = 0;
    for (size_t first = 0, length; first < all->pictures.count; first += length) {
        length = run_length(all, first);
        const stored_picture *own = &all->pictures.at[first];
        const clf_file_image image = {.name = "",
                                      .width = own->width,
                                      .height = own->height,
                                      .depth = 1,
                                      .channels = own->channels,
                                      .frames = own->animated_frames ? own->animated_frames
                                                                     : (int64_t)length,
                                      .type = own->type};
        CLF_TRY(reader_list_image(reader, image, err));
        clf_file_image *listed = &reader->images.at[reader->images.count - 1];
        listed->is_selected = strcmp(select, listed->select) == 0;
        if (listed->is_selected) {
            all->frames = own;
            reader->info.frames = (int64_t)length;
        }
    }
    if (reader->info.frames == 0)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "it has no image '%s'; select one from 0 to %zu",
                        select, reader->images.count - 1);
    return CLF_OK;
}

/* Notes what the selected frames have that the image does not get. */
static clf_status name_extras(clf_reader *reader, const stored_picture *frames, clf_error *err)
{
    bool has_attachments = false, has_own_metadata = false;
    for (int64_t i = 0; i < reader->info.frames; i++) {
        has_attachments |= frames[i].has_attachments;
        has_own_metadata |= frames[i].metadata_hash != frames->metadata_hash;
    }
    if (has_attachments)
        CLF_TRY(reader_leaves_behind(
            reader, "the pictures after the main one (such as another view or a gain map)", err));
    return has_own_metadata
               ? reader_leaves_behind(reader, "the metadata of the frames after the first", err)
               : CLF_OK;
}

clf_status open_sequence(clf_reader *reader, const sequence_rules *rules, picture_sequence *all,
                         clf_error *err)
{
    CLF_TRY(find_pictures(reader, rules, all, err));
    const char *select = reader->options.select;
    const size_t length = run_length(all, 0);
    all->frames = all->pictures.at;
    reader->info.frames = (int64_t)length;
    if (length < all->pictures.count)
        CLF_TRY(select ? select_run(reader, all, select, err)
                       : refuse_unequal(all->frames, length, err));
    else
        CLF_TRY(reader_check_single_image(reader, err));
    reader->data_offset = all->frames->start;
    reader->shape.width = all->frames->width;
    reader->shape.height = all->frames->height;
    reader->shape.channels = all->frames->channels;
    reader->shape.type = all->frames->type;
    return name_extras(reader, all->frames, err);
}

void close_sequence(clf_reader *reader)
{
    picture_sequence *all = reader->state;
    free(all->pictures.at);
}
