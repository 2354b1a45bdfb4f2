/* Gives a raw file's image the EXIF, XMP and IPTC data that describe the photograph. The image is
 * upright, so they must not say that it still has to be turned. */
#include "io/camera/internal.h"

#include <stdlib.h>
#include <time.h>

enum { TAG_IPTC_RECORDS = 33723 };
enum { SECONDS_PER_DAY = 24 * 60 * 60, EPOCH_YEAR = 70, DATE_BYTES = sizeof "YYYY:MM:DD HH:MM:SS" };

/* LibRaw turns the camera's clock into a timestamp with mktime, in the host's time zone. This
 * undoes that with mktime too, because localtime is not thread-safe. */
static void format_date(time_t stamp, char date[DATE_BYTES])
{
    if (stamp <= 0 || stamp > UINT32_MAX)
        return;
    struct tm clock = {.tm_year = EPOCH_YEAR,
                       .tm_mday = 1 + (int)(stamp / SECONDS_PER_DAY),
                       .tm_sec = (int)(stamp % SECONDS_PER_DAY)};
    /* The first turn corrects for the zone, and the second for a change to summer time. */
    for (int turn = 0; turn < 3; turn++) {
        clock.tm_isdst = -1;
        const time_t reached = mktime(&clock);
        if (reached == (time_t)-1)
            return;
        if (reached == stamp && !strftime(date, DATE_BYTES, "%Y:%m:%d %H:%M:%S", &clock))
            *date = '\0';
        clock.tm_sec += (int)(stamp - reached);
    }
}

/* A file that is laid out as a TIFF has its own directories. LibRaw's findings fill the gaps, and
 * are all that other files give. */
static clf_status take_exif(clf_reader *reader, const libraw_data_t *raw, tag_directory first,
                            clf_error *err)
{
    if (first.offset)
        CLF_TRY(reader_take_exif_tags(reader, first, UPRIGHT, true, err));
    char date[DATE_BYTES] = "";
    format_date(raw->other.timestamp, date);
    const exif_values values = {.make = raw->idata.make,
                                .model = raw->idata.model,
                                .lens =
                                    *raw->lens.Lens ? raw->lens.Lens : raw->lens.makernotes.Lens,
                                .artist = raw->other.artist,
                                .date = date,
                                .iso = raw->other.iso_speed,
                                .exposure_seconds = raw->other.shutter,
                                .f_number = raw->other.aperture,
                                .focal_length_mm = raw->other.focal_len,
                                .orientation = UPRIGHT};
    CLF_TRY(reader_add_exif_values(reader, &values, err));
    if (raw->other.parsed_gps.gpsparsed && !find_tag(first, TAG_GPS_DIRECTORY).count)
        return reader_leaves_behind(reader, "the GPS position", err);
    return CLF_OK;
}

static clf_status take_xmp(clf_reader *reader, const libraw_data_t *raw, clf_error *err)
{
    const char *packet = raw->idata.xmpdata;
    const char *end = packet ? memchr(packet, '\0', raw->idata.xmplen) : NULL;
    const size_t bytes = end ? (size_t)(end - packet) : raw->idata.xmplen;
    if (!packet || !bytes)
        return CLF_OK;
    CLF_TRY(clf_metadata_set(&reader->shape.metadata, XMP_KEY, packet, bytes, err));
    return xmp_mark_upright(&reader->shape, err);
}

static clf_status take_iptc(clf_reader *reader, tag_directory first, clf_error *err)
{
    const tag found = find_tag(first, TAG_IPTC_RECORDS);
    const int64_t bytes = found.count * found.value_bytes;
    if (!bytes || bytes > reader->input.bytes)
        return CLF_OK;
    void *records = arena_allocate(&reader->memory, (size_t)bytes, 1);
    if (!records)
        return OUT_OF_MEMORY(err);
    if (!read_tag_bytes(found, records, (size_t)bytes))
        return CLF_OK;
    return clf_metadata_set(&reader->shape.metadata, IPTC_KEY, records, (size_t)bytes, err);
}

/* ORF and RW2 are laid out as a TIFF is, but have magic numbers of their own. */
static tag_directory first_directory(FILE *file)
{
    enum { DIRECTORY_AT = 4 };
    char head[SIGNATURE_BYTES] = "";
    const bool has_head = os_seek(file, 0, SEEK_SET) && fread(head, sizeof head, 1, file) == 1;
    if (!has_head ||
        !(!memcmp(head, "IIR", 3) || !memcmp(head, "MMO", 3) || !memcmp(head, "IIU", 3)))
        return first_tag_directory(file);
    const uint64_t offset =
        unsigned_from_bytes((const uint8_t *)head + DIRECTORY_AT, sizeof(uint32_t), *head == 'M');
    return tag_directory_at(file, (int64_t)offset);
}

clf_status camera_take_photo_tags(clf_reader *reader, const libraw_data_t *raw, clf_error *err)
{
    const tag_directory first = first_directory(reader->input.file);
    CLF_TRY(take_exif(reader, raw, first, err));
    CLF_TRY(take_xmp(reader, raw, err));
    return take_iptc(reader, first, err);
}
