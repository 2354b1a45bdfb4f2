/* Names the metadata that an output cannot carry, so that nothing is dropped silently. */
#include "io/format/format.h"

#include <stdlib.h>

/* This metadata entry holds the phrases of reader_leaves_behind, each followed by a zero byte. */
#define LEFT_BEHIND_KEY "left_behind"

/* These are the entries that several formats share, and whose loss matters to a user. */
static const metadata_entry shared_entries[] = {
    {CLF_FRAME_INTERVAL, "the frame interval"},
    {CLF_CHANNEL_NAMES, "the channel names"},
    {CLF_ICC_PROFILE, "the ICC profile"},
    {RESOLUTION_KEY, "the resolution"},
    {EXIF_KEY, "the EXIF data"},
    {XMP_KEY, "the XMP data"},
    {IPTC_KEY, "the IPTC data"},
    {0},
};

bool has_any_spacing(const clf_image *shape)
{
    return shape->spacing[CLF_X] > 0 || shape->spacing[CLF_Y] > 0 || shape->spacing[CLF_Z] > 0;
}

clf_status reader_leaves_behind(clf_reader *reader, const char *phrase, clf_error *err)
{
    clf_metadata **metadata = &reader->shape.metadata;
    size_t bytes;
    const char *earlier = clf_metadata_get(*metadata, LEFT_BEHIND_KEY, &bytes);
    text phrases = {0};
    if (earlier)
        text_append(&phrases, earlier, bytes);
    text_append(&phrases, phrase, strlen(phrase) + 1);
    const clf_status status = phrases.failed ? OUT_OF_MEMORY(err)
                                             : clf_metadata_set(metadata, LEFT_BEHIND_KEY,
                                                                phrases.chars, phrases.length, err);
    free(phrases.chars);
    return status;
}

clf_status writer_drops(clf_writer *writer, const char *phrase, clf_error *err)
{
    for (size_t i = 0; i < writer->dropped.count; i++)
        if (strcmp(writer->dropped.at[i], phrase) == 0)
            return CLF_OK;
    const char *copy = arena_string(&writer->memory, phrase, strlen(phrase));
    return copy && LIST_PUSH(writer->dropped, copy) ? CLF_OK : OUT_OF_MEMORY(err);
}

static bool carries(const clf_writer *writer, const char *key)
{
    return writer->format->carries && writer->format->carries(writer, key);
}

clf_status writer_drops_digits(clf_writer *writer, clf_error *err)
{
    if (!clf_type_is_int32(writer->shape.type))
        return CLF_OK;
    return writer_drops(writer, "the last digits of any integer beyond 2^24", err);
}

/* Returns whether the channels are named only as every format takes them to be, such as R, G, B.
 * A caller that leaves out the last channels may pass their names along, and those do not count. */
static bool has_plain_channel_names(const clf_image *shape)
{
    static const char *const plain[] = {"Y", "YA", "RGB", "RGBA"};
    size_t bytes;
    const char *names = clf_metadata_get(shape->metadata, CLF_CHANNEL_NAMES, &bytes);
    const size_t count = (size_t)shape->channels;
    bool is_plain = count <= CLF_COUNT(plain) && bytes >= 2 * count;
    for (size_t i = 0; is_plain && i < count; i++)
        is_plain = names[2 * i] == plain[count - 1][i] && names[2 * i + 1] == '\0';
    return is_plain;
}

static bool is_lost(const clf_writer *writer, const char *key)
{
    if (!clf_metadata_get(writer->shape.metadata, key, NULL))
        return false;
    if (strcmp(key, CLF_CHANNEL_NAMES) == 0 && has_plain_channel_names(&writer->shape))
        return false;
    if (strcmp(key, CLF_FRAME_INTERVAL) == 0 && writer->frames == 1)
        return false;
    if (strcmp(key, EXIF_KEY) == 0 && !exif_says_anything(&writer->shape))
        return false;
    return !carries(writer, key);
}

static clf_status list_lost(clf_writer *writer, const metadata_entry *entries, clf_error *err)
{
    for (; entries && entries->key; entries++)
        if (is_lost(writer, entries->key))
            CLF_TRY(writer_drops(writer, entries->phrase, err));
    return CLF_OK;
}

clf_status writer_list_losses(clf_writer *writer, const file_format *const *formats, size_t count,
                              clf_error *err)
{
    const clf_image *shape = &writer->shape;
    if (has_any_spacing(shape) && !carries(writer, SPACING_KEY))
        CLF_TRY(writer_drops(writer, "the spacing", err));
    CLF_TRY(list_lost(writer, shared_entries, err));
    for (size_t i = 0; i < count; i++)
        CLF_TRY(list_lost(writer, formats[i]->own_entries, err));
    if (writer->format->name_losses)
        CLF_TRY(writer->format->name_losses(writer, err));
    size_t bytes;
    const char *phrases = clf_metadata_get(shape->metadata, LEFT_BEHIND_KEY, &bytes);
    for (size_t at = 0; at < bytes; at += strlen(phrases + at) + 1)
        CLF_TRY(writer_drops(writer, phrases + at, err));
    return CLF_OK;
}
