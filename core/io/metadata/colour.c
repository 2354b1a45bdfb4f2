/* What an image's channels mean as colours: CMYK inks, and ICC profiles. */
#include "io/metadata/metadata.h"

#include <string.h>

#define INKS_KEY "inks"

enum { ICC_HEADER_BYTES = 128, ICC_SPACE_OFFSET = 16 };

clf_status mark_as_cmyk(clf_image *shape, clf_error *err)
{
    return clf_metadata_set(&shape->metadata, INKS_KEY, "CMYK", sizeof "CMYK", err);
}

bool is_cmyk(const clf_image *shape)
{
    return shape->channels == 4 && clf_metadata_get(shape->metadata, INKS_KEY, NULL);
}

const void *icc_profile_for(const clf_image *shape, int colours, size_t *bytes)
{
    const char *profile = clf_metadata_get(shape->metadata, CLF_ICC_PROFILE, bytes);
    const char *space = colours == 1 ? "GRAY" : colours == 3 ? "RGB " : "CMYK";
    const bool suits = *bytes >= ICC_HEADER_BYTES && shape->channels <= colours + 1 &&
                       memcmp(profile + ICC_SPACE_OFFSET, space, strlen(space)) == 0;
    return suits ? profile : NULL;
}
