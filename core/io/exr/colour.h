/* The colour space that an EXR's attributes state. This header is C++. */
#ifndef CLF_IO_EXR_COLOUR_H
#define CLF_IO_EXR_COLOUR_H

#include "io/exr/channels.h"

namespace exr
{

/* Returns whether an attribute is one of those that state the colour space. */
bool states_colour_space(const std::string &attribute);

/* Sets CLF_CHROMATICITIES unless the file's primaries are those of sRGB, and warns of a colour
 * space that is not linear or not known. */
clf_status describe_colour_space(clf_reader *reader, const headers &parts, clf_error *err);

/* Makes the headers state the image's primaries, if they are no longer those of its file. */
void fit_colour_space(headers &parts, const clf_metadata *metadata);

} // namespace exr

#endif
