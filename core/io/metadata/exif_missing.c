/* Stands in for exif_build.c and exif_tiff.c in a build without libexif. Each function only reports
 * whether there was something to lose. */
#include "io/metadata/exif.h"

static bool has_exif_directories(tag_directory first)
{
    return find_tag(first, TAG_EXIF_DIRECTORY).count || find_tag(first, TAG_GPS_DIRECTORY).count;
}

clf_status exif_from_directory(clf_image *shape, tag_directory first, int orientation,
                               bool takes_description, unsigned *lost, clf_error *err)
{
    (void)shape, (void)err;
    bool has_tags = has_exif_directories(first) || orientation > UPRIGHT;
    for (const uint16_t *id = exif_text_tags; *id; id++)
        if (*id != TAG_SOFTWARE && (*id != TAG_DESCRIPTION || takes_description))
            has_tags |= find_tag(first, *id).count > 0;
    *lost |= has_tags ? EXIF_LOST_ALL : 0;
    return CLF_OK;
}

clf_status exif_add_values(clf_image *shape, const exif_values *values, unsigned *lost,
                           clf_error *err)
{
    (void)shape, (void)err;
    *lost |= values->make && *values->make ? EXIF_LOST_ALL : 0;
    return CLF_OK;
}

clf_status exif_lay_out(const clf_image *shape, exif_directories *out, clf_error *err)
{
    (void)err;
    out->lost |= has_exif_directories(exif_of(shape)) ? EXIF_LOST_ALL : 0;
    return CLF_OK;
}
