/* Tells camera raw files from others, with or without LibRaw. */
#include "camera.h"

#include <string.h>

enum { PHOTOMETRIC_MOSAIC = 32803, MOST_SUBDIRECTORIES = 16 };

static bool recognises(const char head[SIGNATURE_BYTES])
{
    static const struct {
        int offset;
        const char *text;
    } signatures[] = {
        {6, "HEAPCCDR"},       /* Canon CRW */
        {4, "ftypcrx "},       /* Canon CR3 */
        {0, "FUJIFILM"},       /* RAF */
        {0, "IIRO"},           /* Olympus ORF */
        {0, "IIRS"},           /* the same, from compact cameras */
        {0, "MMOR"},           /* the same, big-endian */
        {0, "IIU"},            /* Panasonic RW2 */
        {0, FOVEON_SIGNATURE}, /* Sigma X3F */
    };
    for (size_t i = 0; i < CLF_COUNT(signatures); i++)
        if (!memcmp(head + signatures[i].offset, signatures[i].text, strlen(signatures[i].text)))
            return true;
    return memcmp(head, "II*\0\x10\0\0\0CR\2", 11) == 0; /* Canon CR2 */
}

static bool is_mosaic(tag_directory directory)
{
    return first_value(directory, TAG_PHOTOMETRIC) == PHOTOMETRIC_MOSAIC;
}

tag_directory mosaic_directory(FILE *file)
{
    tag_directory directory = first_directory(file);
    const tag children = find_tag(directory, TAG_SUBDIRECTORIES);
    for (int i = 0; directory.offset && !is_mosaic(directory); i++)
        directory.offset = i < MOST_SUBDIRECTORIES ? tag_value(children, i) : 0;
    return directory;
}

bool is_dng(FILE *file)
{
    return find_tag(first_directory(file), TAG_DNG_VERSION).count > 0;
}

/* LibRaw cannot be asked: it takes a scanner's or a microscope's grey TIFF for a mosaic. */
bool is_camera_file(FILE *file, bool has_camera_extension)
{
    const tag_directory first = first_directory(file);
    if (!first.offset)
        return has_camera_extension;
    return is_dng(file) || (find_tag(first, TAG_MAKE).count &&
                            (has_camera_extension || mosaic_directory(file).offset));
}

const file_format camera_format = {
    "camera raw",
    {"3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "iiq", "kdc", "mef", "mos",
     "mrw", "nef", "nrw", "orf", "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw", "x3f"},
    recognises,
#if HAVE_LIBRAW
    camera_open,
    camera_read,
    .close_reader = camera_close,
#else
    .needs = "LibRaw (libraw-dev)",
#endif
};
