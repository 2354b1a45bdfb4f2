/* Walks along the marker segments of a JPEG without decoding it, to find where a picture ends.
 *
 * A marker is the byte 0xff and a code. Most codes start a segment, whose first two bytes hold its
 * length. Within compressed samples, 0xff is followed only by zero or by the code of a restart.
 */
#include "io/jpeg/internal.h"

#include <stdlib.h>

enum { MARK = 0xff, TEMPORARY = 0x01, START_OF_IMAGE = 0xd8, LENGTH_BYTES = 2 };
enum { FIRST_FRAME_CODE = 0xc0, LAST_FRAME_CODE = 0xcf };
enum { HUFFMAN_TABLE = 0xc4, RESERVED_CODE = 0xc8, ARITHMETIC_TABLE = 0xcc };
/* These are offsets in the segment that starts a frame. */
enum { FRAME_HEIGHT = 1, FRAME_WIDTH = 3, FRAME_COMPONENTS = 5, EXTENT_BYTES = 2 };
enum { TAG_MPF_PICTURES = 0xb001, MAX_ATTACHED_PICTURES = 1000, MAX_PADDING_BYTES = 1 << 20 };
/* Markers mostly follow each other directly, so a search starts with a small read. */
enum { FIRST_SEARCH_BYTES = 16, SEARCH_BYTES = 16 << 10 };

static bool is_restart_or_data(int code)
{
    return code == 0 || code == MARK || code == TEMPORARY ||
           (code >= JPEG_RST0 && code < START_OF_IMAGE);
}

/* Finds the next marker from `at->end` on, sets the code, and moves `at->end` past it. */
static bool find_marker(FILE *file, segment *at)
{
    uint8_t ahead[SEARCH_BYTES];
    for (size_t wanted = FIRST_SEARCH_BYTES;; wanted = sizeof ahead) {
        const size_t bytes = os_seek(file, at->end, SEEK_SET) ? fread(ahead, 1, wanted, file) : 0;
        if (bytes < 2)
            return false;
        const uint8_t *last = ahead + bytes - 1;
        for (const uint8_t *mark = ahead; (mark = memchr(mark, MARK, (size_t)(last - mark)));
             mark++)
            if (!is_restart_or_data(mark[1])) {
                at->code = mark[1];
                at->end += mark + 2 - ahead;
                return true;
            }
        at->end += last - ahead;
    }
}

bool next_segment(const clf_reader *reader, segment *at)
{
    FILE *file = reader->input.file;
    if (at->code == JPEG_EOI || !find_marker(file, at))
        return false;
    at->bytes = 0;
    if (at->code != START_OF_IMAGE && at->code != JPEG_EOI) {
        uint8_t length[LENGTH_BYTES];
        if (!os_seek(file, at->end, SEEK_SET) || fread(length, sizeof length, 1, file) != 1)
            return false;
        const size_t stated = unsigned_from_bytes(length, sizeof length, true);
        at->bytes = stated > sizeof length ? stated - sizeof length : 0;
        at->end += (int64_t)(sizeof length + at->bytes);
    }
    const bool is_whole = fread(at->data, 1, at->bytes, file) == at->bytes;
    at->data[at->bytes] = 0;
    return is_whole;
}

segment *create_segment(int64_t start)
{
    segment *made = malloc(sizeof *made + MAX_SEGMENT_BYTES + 1);
    if (made)
        *made = (segment){.end = start};
    return made;
}

bool is_segment(const segment *at, int code, const char *prefix, size_t prefix_bytes)
{
    return at->code == code && at->bytes >= prefix_bytes &&
           memcmp(at->data, prefix, prefix_bytes) == 0;
}

bool is_metadata_segment(const segment *at)
{
    return (at->code >= JPEG_APP0 && at->code <= LAST_APPLICATION_MARKER) || at->code == JPEG_COM;
}

/* This is what a picture's header says about the pictures that follow it. */
typedef struct relations {
    int64_t listed; /* Its MPF index lists so many further pictures. */
    bool lists_attachments, has_exif, is_from_camera;
} relations;

static void note_metadata(const segment *at, stored_picture *found, relations *related)
{
    found->metadata_hash += hash_bytes(at->data, at->bytes);
    if (IS_SEGMENT(at, EXIF_MARKER, EXIF_PREFIX) && !related->has_exif) {
        const tag_directory exif =
            first_exif_directory(at->data + sizeof EXIF_PREFIX, at->bytes - sizeof EXIF_PREFIX);
        found->encoding = (uint16_t)first_tag_value(exif, TAG_ORIENTATION);
        related->has_exif = true;
        related->is_from_camera = find_tag(exif, TAG_MAKE).count > 0;
    } else if (IS_SEGMENT(at, ICC_MARKER, MPF_PREFIX)) {
        const tag_directory index =
            first_exif_directory(at->data + sizeof MPF_PREFIX, at->bytes - sizeof MPF_PREFIX);
        related->listed =
            clf_min(first_tag_value(index, TAG_MPF_PICTURES), MAX_ATTACHED_PICTURES) - 1;
    } else if (IS_SEGMENT(at, EXIF_MARKER, XMP_PREFIX)) {
        related->lists_attachments |=
            xmp_lists_attachments((const char *)at->data + sizeof XMP_PREFIX);
    }
}

static bool starts_frame(const segment *at)
{
    return at->code >= FIRST_FRAME_CODE && at->code <= LAST_FRAME_CODE &&
           at->code != HUFFMAN_TABLE && at->code != RESERVED_CODE && at->code != ARITHMETIC_TABLE &&
           at->bytes > FRAME_COMPONENTS;
}

/* Returns the offset after the padding with which cameras fill a picture's last block. */
static int64_t skip_padding(FILE *file, int64_t start)
{
    int64_t end = start;
    int byte = os_seek(file, start, SEEK_SET) ? os_read_byte(file) : EOF;
    for (; (byte == 0 || byte == MARK) && end - start < MAX_PADDING_BYTES; end++)
        byte = os_read_byte(file);
    /* The first byte of the next picture looks like padding. */
    return end - (byte == START_OF_IMAGE && end > start);
}

/* Measures the picture that begins at `found->start`, without anything that is appended to it. */
static relations measure_alone(const clf_reader *reader, segment *at, stored_picture *found)
{
    relations related = {0};
    clf_image shape = {0};
    bool is_in_header = true;
    *at = (segment){.end = found->start};
    /* A second start marker means that the picture was cut short, and another one follows. */
    for (int starts = 0; next_segment(reader, at) && (starts += at->code == START_OF_IMAGE) < 2;) {
        is_in_header &= at->code != START_OF_SCAN;
        if (is_in_header && is_metadata_segment(at))
            note_metadata(at, found, &related);
        if (is_in_header && starts_frame(at)) {
            shape.height =
                (int64_t)unsigned_from_bytes(at->data + FRAME_HEIGHT, EXTENT_BYTES, true);
            shape.width = (int64_t)unsigned_from_bytes(at->data + FRAME_WIDTH, EXTENT_BYTES, true);
            found->channels = at->data[FRAME_COMPONENTS];
        }
    }
    set_upright_size(&shape, shape.width, shape.height, found->encoding);
    found->width = shape.width;
    found->height = shape.height;
    found->type = CLF_U8;
    found->is_broken = at->code != JPEG_EOI || found->channels == 0;
    found->end = skip_padding(reader->input.file, at->end);
    return related;
}

static bool starts_picture(const clf_reader *reader, int64_t offset)
{
    char head[SIGNATURE_BYTES] = {0};
    return os_seek(reader->input.file, offset, SEEK_SET) &&
           fread(head, 1, sizeof head, reader->input.file) > 0 && reader->format->recognises(head);
}

/* Extends a picture over those that its file has besides: the other views of an MPO, and a phone's
 * or camera's gain map, depth map and previews. They are no frames. */
static void take_attachments(const clf_reader *reader, segment *at, relations related,
                             stored_picture *main)
{
    const bool may_have_others = related.is_from_camera || related.lists_attachments;
    for (int64_t count = 0; count < MAX_ATTACHED_PICTURES && starts_picture(reader, main->end) &&
                            (count < related.listed || may_have_others);
         count++) {
        stored_picture next = {.start = main->end};
        const relations own = measure_alone(reader, at, &next);
        const bool is_smaller = next.width * next.height < main->width * main->height;
        /* Another photograph from the same device says about itself what the first one does. */
        const bool is_photograph = own.is_from_camera || own.lists_attachments;
        const bool is_unlisted = !is_photograph && (is_smaller || related.lists_attachments);
        if (next.is_broken || (count >= related.listed && !is_unlisted))
            return;
        main->end = next.end;
        main->has_attachments = true;
    }
}

clf_status measure_jpeg(clf_reader *reader, stored_picture *found, clf_error *err)
{
    segment *at = create_segment(0);
    if (!at)
        return OUT_OF_MEMORY(err);
    const relations related = measure_alone(reader, at, found);
    if (!found->is_broken)
        take_attachments(reader, at, related, found);
    free(at);
    return CLF_OK;
}
