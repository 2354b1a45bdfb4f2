/* IPTC records, which JPEG and PNG hold inside a run of Photoshop's image resources.
 *
 * A resource is a signature, a 16-bit id, a name that starts with its length, a 32-bit size, and
 * the data. The numbers are big-endian, and the name and the data are each padded to an even size.
 */
#include "io/metadata/metadata.h"

#include <string.h>

#define SIGNATURE "8BIM"

enum { ID_AT = 4, ID_BYTES = 2, NAME_AT = 6, SIZE_BYTES = 4, EMPTY_NAME_BYTES = 2 };
enum { IPTC_ID = 0x404, IPTC_RECORD_MARK = 0x1c };
enum { RESOLUTION_ID = 0x3ed, OLD_THUMBNAIL_ID = 0x409, THUMBNAIL_ID = 0x40c, DIGEST_ID = 0x425 };

/* Returns whether a resource only repeats what the rest of the file says. */
static bool is_redundant(uint64_t id)
{
    return id == RESOLUTION_ID || id == OLD_THUMBNAIL_ID || id == THUMBNAIL_ID || id == DIGEST_ID;
}

clf_status iptc_from_resources(clf_image *shape, const void *resources, size_t bytes,
                               bool *has_others, clf_error *err)
{
    const uint8_t *all = resources;
    *has_others = false;
    /* Some programs leave out the resource around the records. */
    if (bytes > 0 && *all == IPTC_RECORD_MARK)
        return clf_metadata_set(&shape->metadata, IPTC_KEY, all, bytes, err);
    size_t at = 0;
    while (at + NAME_AT < bytes && memcmp(all + at, SIGNATURE, ID_AT) == 0) {
        const uint64_t id = unsigned_from_bytes(all + at + ID_AT, ID_BYTES, true);
        const size_t data = at + NAME_AT + ((size_t)all[at + NAME_AT] + 2) / 2 * 2 + SIZE_BYTES;
        if (data > bytes)
            break;
        const size_t size = unsigned_from_bytes(all + data - SIZE_BYTES, SIZE_BYTES, true);
        if (size > bytes - data)
            break;
        if (id == IPTC_ID && size > 0)
            CLF_TRY(clf_metadata_set(&shape->metadata, IPTC_KEY, all + data, size, err));
        *has_others |= id != IPTC_ID && !is_redundant(id);
        at = data + size + size % 2;
    }
    *has_others |= at < bytes && all[at] != 0;
    return CLF_OK;
}

void append_iptc_resource(text *out, const clf_image *shape)
{
    size_t bytes;
    const char *records = clf_metadata_get(shape->metadata, IPTC_KEY, &bytes);
    uint8_t head[NAME_AT + EMPTY_NAME_BYTES + SIZE_BYTES] = SIGNATURE;
    unsigned_to_bytes(IPTC_ID, head + ID_AT, ID_BYTES, true);
    unsigned_to_bytes(bytes, head + NAME_AT + EMPTY_NAME_BYTES, SIZE_BYTES, true);
    text_append(out, (const char *)head, sizeof head);
    /* A zero byte follows every metadata entry, and serves as the padding. */
    text_append(out, records, bytes + bytes % 2);
}
