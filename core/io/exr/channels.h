/* What the EXR reader and writer share: how a file's channels and headers map to an image. This
 * header is C++. */
#ifndef CLF_IO_EXR_CHANNELS_H
#define CLF_IO_EXR_CHANNELS_H

#include "io/exr/exr.h"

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
    std::string name_in_file;
    std::string name; /* The image uses this name, which may have the part's name before it. */
    Imf::PixelType type;
};

/* Lists a file's channels in the image's order: by part, then by layer. Within a layer, R, G, B and
 * A come first, or else X, Y, Z and A. */
std::vector<channel> list_channels(const headers &parts);

/* Returns the channels' names as the value of the metadata entry CLF_CHANNEL_NAMES. */
std::string joined_names(const std::vector<channel> &channels);

/* Returns whether any of the channels is an alpha channel. */
bool has_alpha(const std::vector<channel> &channels);

/* Returns f16 if all channels are half, and otherwise f32. */
clf_type image_type(const std::vector<channel> &channels);

/* Returns whether all channels hold 32-bit integers. */
bool has_only_integers(const std::vector<channel> &channels);

/* This metadata entry holds the headers of the file that an image came from. */
constexpr const char *headers_key = "exr.headers";

/* Serialises headers for the metadata entry `headers_key`. */
std::string pack_headers(const headers &parts);

/* Returns the headers in an image's metadata. There are none unless it came from an EXR. */
headers unpack_headers(const clf_metadata *metadata);

/* Copies a header without the attributes whose names `is_unwanted` accepts. Header::erase would
 * leak them. */
template <typename Test>
Imf::Header without_attributes(const Imf::Header &header, const Test &is_unwanted)
{
    Imf::Header rest;
    for (auto entry = header.begin(); entry != header.end(); ++entry)
        if (!is_unwanted(std::string(entry.name())))
            rest.insert(entry.name(), entry.attribute());
    return rest;
}

/* Returns the compression that a name such as "piz" stands for, or null. `name` may be null. */
const Imf::Compression *compression_named(const char *name);

/* Names the metadata entry that holds the exact values of a channel of 32-bit integers. The entry
 * exists only if a float cannot hold some of the values. */
std::string integers_key(const channel &integers);

/* Returns the data window that an image covers, from its origin and extents. */
Imath::Box2i window_of(const clf_image &shape);

/* Describes one channel of a packed f16, f32 or u32 image to OpenEXR, which calls that a slice. */
Imf::Slice slice_of(const clf_image &shape, const void *samples, size_t index);

/* While an object of this class lives, OpenEXR's global pool has a thread for each processor,
 * unless the host has sized it. */
class thread_pool_use
{
  public:
    thread_pool_use();
    ~thread_pool_use();
    thread_pool_use(const thread_pool_use &) = delete;
    thread_pool_use &operator=(const thread_pool_use &) = delete;
};

/* Calls `work`, and turns any exception that it throws into an error. This is a template because
 * std::function could itself throw while it allocates. */
template <typename Work> clf_status guarded(clf_error *err, const Work &work)
{
    try {
        const thread_pool_use threads;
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
