/* Names and orders the channels of an EXR, and carries its headers in an image's metadata. */
#include "io/exr/channels.h"

#include <ImfStdIO.h>
#include <ImfThreading.h>
#include <ImfVersion.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

namespace exr
{

static std::string layer_of(const std::string &name)
{
    const size_t dot = name.rfind('.');
    return dot == std::string::npos ? "" : name.substr(0, dot);
}

/* Returns the one of R, G, B, A, X, Y and Z that a channel's name means, or '?'. */
static char letter_of(const channel &c)
{
    const size_t dot = c.name.rfind('.');
    return clf_channel_letter(c.name.c_str() + (dot == std::string::npos ? 0 : dot + 1));
}

/* Sorts channels by layer, and within a layer into the order of a colour, a vector, or grey with
 * alpha. Any other channels of the layer follow in the order that they had. */
static void sort_by_layer(std::vector<channel>::iterator begin, std::vector<channel>::iterator end)
{
    std::set<std::string> colours, vectors;
    for (auto c = begin; c != end; ++c) {
        if (letter_of(*c) == 'R')
            colours.insert(layer_of(c->name));
        if (letter_of(*c) == 'X')
            vectors.insert(layer_of(c->name));
    }
    const auto key = [&](const channel &c) {
        const std::string layer = layer_of(c.name);
        const std::string order = colours.count(layer)   ? "RGBA"
                                  : vectors.count(layer) ? "XYZA"
                                                         : "YA";
        return std::make_pair(layer, order.find(letter_of(c)));
    };
    std::stable_sort(begin, end,
                     [&](const channel &a, const channel &b) { return key(a) < key(b); });
}

std::vector<channel> list_channels(const headers &parts)
{
    std::vector<channel> all;
    std::set<std::string> earlier_layers;
    for (size_t part = 0; part < parts.size(); part++) {
        const Imf::ChannelList &list = parts[part].channels();
        const size_t first = all.size();
        for (auto c = list.begin(); c != list.end(); ++c) {
            /* In a file of several parts, the part's name serves as the layer of channels that
             * have none. It also tells a layer from one of the same name in an earlier part. */
            const std::string layer = layer_of(c.name());
            const bool needs_part =
                parts.size() > 1 && (layer.empty() || earlier_layers.count(layer));
            all.push_back({part, c.name(),
                           needs_part ? parts[part].name() + "." + c.name() : c.name(),
                           c.channel().type});
        }
        sort_by_layer(all.begin() + static_cast<ptrdiff_t>(first), all.end());
        for (size_t i = first; i < all.size(); i++)
            earlier_layers.insert(layer_of(all[i].name));
    }
    return all;
}

std::string joined_names(const std::vector<channel> &channels)
{
    std::string names;
    for (const channel &c : channels)
        names += c.name + '\0';
    return names;
}

bool has_alpha(const std::vector<channel> &channels)
{
    return std::any_of(channels.begin(), channels.end(),
                       [](const channel &c) { return letter_of(c) == 'A'; });
}

clf_type image_type(const std::vector<channel> &channels)
{
    const auto is_half = [](const channel &c) { return c.type == Imf::HALF; };
    return std::all_of(channels.begin(), channels.end(), is_half) ? CLF_F16 : CLF_F32;
}

bool has_only_integers(const std::vector<channel> &channels)
{
    return std::all_of(channels.begin(), channels.end(),
                       [](const channel &c) { return c.type == Imf::UINT; });
}

std::string pack_headers(const headers &parts)
{
    Imf::StdOSStream stream;
    for (const Imf::Header &header : parts)
        header.writeTo(stream);
    return stream.str();
}

headers unpack_headers(const clf_metadata *metadata)
{
    size_t bytes;
    const auto *packed = static_cast<const char *>(clf_metadata_get(metadata, headers_key, &bytes));
    Imf::StdISStream stream;
    stream.str(std::string(packed ? packed : "", bytes));
    headers parts;
    for (int version = Imf::EXR_VERSION | Imf::LONG_NAMES_FLAG; stream.tellg() < bytes;)
        parts.emplace_back().readFrom(stream, version);
    return parts;
}

std::string integers_key(const channel &integers)
{
    return "exr.integers." + integers.name;
}

Imath::Box2i window_of(const clf_image &shape)
{
    const auto corner = [&](int axis) {
        const double pixels =
            shape.origin[axis] / (shape.spacing[axis] > 0 ? shape.spacing[axis] : 1);
        return std::fabs(pixels) < CLF_MAX_EXTENT ? static_cast<int>(std::lround(pixels)) : 0;
    };
    const Imath::V2i first(corner(CLF_X), corner(CLF_Y));
    return {first, first + Imath::V2i(static_cast<int>(shape.width - 1),
                                      static_cast<int>(shape.height - 1))};
}

Imf::Slice slice_of(const clf_image &shape, const void *samples, size_t index)
{
    const size_t size = clf_type_size(shape.type),
                 pixel = size * static_cast<size_t>(shape.channels);
    const Imf::PixelType type = shape.type == CLF_F16   ? Imf::HALF
                                : shape.type == CLF_U32 ? Imf::UINT
                                                        : Imf::FLOAT;
    return Imf::Slice::Make(type, static_cast<const char *>(samples) + index * size,
                            window_of(shape), pixel, pixel * static_cast<size_t>(shape.width));
}

static os_mutex pool_lock = OS_MUTEX_INITIALIZER; /* It guards the two variables below. */
static int pool_users;
static bool has_started_pool;

thread_pool_use::thread_pool_use()
{
    os_mutex_lock(&pool_lock);
    /* OpenEXR throws if it cannot start a thread, and the mutex must then be unlocked too. */
    const std::unique_ptr<os_mutex, decltype(&os_mutex_unlock)> unlocker(&pool_lock,
                                                                         os_mutex_unlock);
    if (Imf::globalThreadCount() == 0) {
        has_started_pool = true;
        Imf::setGlobalThreadCount(os_processor_count());
    }
    pool_users++;
}

/* The pool's static destructor waits for its threads. Where that could wait for ever, the last user
 * stops them. */
thread_pool_use::~thread_pool_use()
{
    os_mutex_lock(&pool_lock);
    if (--pool_users == 0 && has_started_pool && !OS_DESTRUCTORS_CAN_JOIN_THREADS) {
        try {
            Imf::setGlobalThreadCount(0);
            has_started_pool = false;
        } catch (const std::exception &) {
            /* The next user tries again. */
        }
    }
    os_mutex_unlock(&pool_lock);
}

} // namespace exr
