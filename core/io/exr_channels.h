/* What the EXR reader and writer share, in C++: how a file's channels become an image's. */
#ifndef CLF_EXR_CHANNELS_H
#define CLF_EXR_CHANNELS_H

#include "exr.h"

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>

#include <cstring>
#include <string>
#include <vector>

namespace exr
{

using headers = std::vector<Imf::Header>;

struct channel {
    size_t part;
    std::string name_in_file, name;
    Imf::PixelType type;
};

/* In the image's order: by part and layer, and in a layer R, G, B, A or X, Y, Z first. */
std::vector<channel> list_channels(const headers &parts);
/* The value of CLF_CHANNEL_NAMES. */
std::string joined_names(const std::vector<channel> &channels);
clf_type image_type(const std::vector<channel> &channels);

std::string pack_headers(const headers &parts);
/* None if the image did not come from an EXR. */
headers unpack_headers(const clf_metadata *metadata);
constexpr const char *headers_key = "exr.headers";
/* Holds the exact values of a 32-bit integer channel, if floats cannot. */
std::string integers_key(const channel &integers);

/* The pixels that an image covers. */
Imath::Box2i window_of(const clf_image &shape);
/* One channel of a packed half or float image. */
Imf::Slice slice_of(const clf_image &shape, const void *samples, size_t index);

/* The pool is OpenEXR's own. A host that has sized it keeps its choice. */
void start_threads();

/* Runs `work`, and turns what it throws into an error. Not through std::function, which allocates.
 */
template <typename Work> clf_status guarded(clf_error *err, const Work &work)
{
    try {
        start_threads();
        return work();
    } catch (const std::bad_alloc &) {
        return OUT_OF_MEMORY(err);
    } catch (const std::exception &cause) {
        const bool is_short = std::strstr(cause.what(), "end of file");
        return BAD_FILE(err, "EXR error: %s", is_short ? "the file is cut short" : cause.what());
    }
}

} // namespace exr

#endif
