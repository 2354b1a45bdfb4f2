/* Tells camera raw files from others by their signatures and tags. We cannot leave that to
 * LibRaw, which takes a scanner's or a microscope's grey TIFF for a mosaic, and which a build
 * may lack. */
#include "io/camera/internal.h"

enum { PHOTOMETRIC_MOSAIC = 32803, MAX_SUBDIRECTORIES = 16 };

bool has_camera_signature(const char head[SIGNATURE_BYTES])
{
    static const struct {
        int offset;
        const char *chars;
    } signatures[] = {
        {6, "HEAPCCDR"},       /* Canon CRW */
        {4, "ftypcrx "},       /* Canon CR3 */
        {0, "FUJIFILM"},       /* RAF */
        {0, "IIRO"},           /* Olympus ORF */
        {0, "IIRS"},           /* Olympus ORF from compact cameras */
        {0, "MMOR"},           /* Olympus ORF, big-endian */
        {0, "IIU"},            /* Panasonic RW2 */
        {0, FOVEON_SIGNATURE}, /* Sigma X3F */
    };
    for (size_t i = 0; i < CLF_COUNT(signatures); i++)
        if (!memcmp(head + signatures[i].offset, signatures[i].chars, strlen(signatures[i].chars)))
            return true;
    return memcmp(head, "II*\0\x10\0\0\0CR\2", 11) == 0; /* Canon CR2 */
}

static bool is_mosaic(tag_directory directory)
{
    return first_tag_value(directory, TAG_PHOTOMETRIC) == PHOTOMETRIC_MOSAIC;
}

tag_directory mosaic_directory(FILE *file)
{
    tag_directory directory = first_tag_directory(file);
    const tag children = find_tag(directory, TAG_SUBDIRECTORIES);
    for (int i = 0; directory.offset && !is_mosaic(directory); i++)
        directory.offset = i < MAX_SUBDIRECTORIES ? tag_value(children, i) : 0;
    return directory;
}

bool is_dng(FILE *file)
{
    return find_tag(first_tag_directory(file), TAG_DNG_VERSION).count > 0;
}

bool is_camera_file(FILE *file, const char head[SIGNATURE_BYTES], bool has_camera_extension)
{
    if (has_camera_signature(head))
        return true;
    const tag_directory first = first_tag_directory(file);
    if (!first.offset)
        return has_camera_extension;
    const bool names_maker = find_tag(first, TAG_MAKE).count > 0;
    return is_dng(file) || (names_maker && (has_camera_extension || mosaic_directory(file).offset));
}
