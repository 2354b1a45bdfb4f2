/* Writes an EXR. An image that came from an EXR gets its parts, channel types and attributes
 * back, as far as they still describe it. */
#include "io/exr/colour.h"

extern "C" {
#include "base/space.h"
}

#include <ImfIO.h>
#include <ImfMultiPartOutputFile.h>
#include <ImfOutputPart.h>
#include <ImfPartType.h>
#include <ImfTiledOutputPart.h>

#include <clfilter/colour.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

using exr::channel;

namespace
{

/* A number of pixels that is this close to a whole one is taken for it. */
constexpr double ROUNDING_NOISE = 1e-6;

/* A resize changes the shape of the pixels by less than this share if it only rounds its extents.
 */
constexpr double LEAST_CHANGE_OF_SHAPE = 0.01;

/* This stream lets OpenEXR write to the writer's file. It never throws, because the writer
 * checks the file's error flag afterwards. */
class file_stream : public Imf::OStream
{
  public:
    explicit file_stream(const clf_writer *writer)
        : OStream(writer->path), file(writer->output.file)
    {
    }
    void write(const char bytes[], int count) override
    {
        fwrite(bytes, 1, static_cast<size_t>(count), file);
    }
    uint64_t tellp() override
    {
        return static_cast<uint64_t>(os_tell(file));
    }
    void seekp(uint64_t position) override
    {
        os_seek(file, static_cast<int64_t>(position), SEEK_SET);
    }

  private:
    FILE *file;
};

struct layout {
    exr::headers parts;
    std::vector<channel> channels;
};

/* Returns the image's channel names if each channel has a distinct one that an EXR can hold, and
 * otherwise none. */
std::vector<std::string> given_names(const clf_image &shape)
{
    size_t bytes;
    const auto *given =
        static_cast<const char *>(clf_metadata_get(shape.metadata, CLF_CHANNEL_NAMES, &bytes));
    std::vector<std::string> names;
    for (size_t at = 0; at < bytes; at += names.back().size() + 1)
        names.emplace_back(given + at);
    const auto count = static_cast<size_t>(shape.channels);
    const std::set<std::string> distinct(names.begin(), names.end());
    if (names.size() != count || distinct.size() != count || distinct.count(""))
        names.clear();
    return names;
}

std::vector<std::string> names_for(const clf_image &shape)
{
    std::vector<std::string> names = given_names(shape);
    if (!names.empty())
        return names;
    const auto count = static_cast<size_t>(shape.channels);
    /* EXR sorts channels by name, so numbers are padded to four digits to preserve their order. */
    for (size_t i = 0; i < count; i++)
        names.push_back(count <= 4 ? std::string(1, (count <= 2 ? "YA" : "RGBA")[i])
                                   : "C" + std::to_string(10000 + i).substr(1));
    return names;
}

/* Chooses the file's parts and channels. An image that still has its original channels gets its
 * original parts. Any other gets one part, with the attributes of the first original part if
 * there is one. */
layout choose_layout(const clf_image &shape)
{
    layout chosen = {exr::unpack_headers(shape.metadata), {}};
    const std::vector<channel> original = exr::list_channels(chosen.parts);
    const Imf::PixelType own_type = shape.type == CLF_F16 || shape.type == CLF_U8 ? Imf::HALF
                                    : shape.type == CLF_U32                       ? Imf::UINT
                                                                                  : Imf::FLOAT;
    for (const std::string &name : names_for(shape))
        chosen.channels.push_back({0, name, name, own_type});
    const Imath::Box2i window = exr::window_of(shape);
    if (exr::joined_names(chosen.channels) == exr::joined_names(original)) {
        chosen.channels = original;
        for (channel &c : chosen.channels)
            c.type = shape.type == exr::image_type(original) ? c.type : own_type;
    } else {
        chosen.parts.resize(1, Imf::Header(window, window));
        chosen.parts[0].channels() = Imf::ChannelList();
    }
    for (const channel &c : chosen.channels) {
        Imf::ChannelList &list = chosen.parts[c.part].channels();
        if (!list.findChannel(c.name_in_file))
            list.insert(c.name_in_file, Imf::Channel());
        list[c.name_in_file].type = c.type;
    }
    return chosen;
}

/* Moves a header's windows and pixel shape along with samples that were flipped, turned or
 * resampled. The display window of an image that was turned by an odd angle is its data window. */
void follow_samples(Imf::Header &header, const Imath::Box2i &window, const affine &to_source)
{
    header.dataWindow() = window;
    const double *x = to_source.at[CLF_X], *y = to_source.at[CLF_Y];
    const bool is_upright = (x[CLF_Y] == 0 && y[CLF_X] == 0) || (x[CLF_X] == 0 && y[CLF_Y] == 0);
    const Imath::Box2i display = header.displayWindow();
    header.displayWindow() = window;
    if (!is_upright || !affine_is_invertible(&to_source))
        return;
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        const int source = x[axis] != 0 ? CLF_X : CLF_Y;
        const double *row = to_source.at[source];
        const double a = (display.min[source] - 0.5 - row[OFFSET_COLUMN]) / row[axis];
        const double b = (display.max[source] + 0.5 - row[OFFSET_COLUMN]) / row[axis];
        const double first = std::ceil(std::min(a, b) + 0.5 - ROUNDING_NOISE) + window.min[axis];
        const double last = std::floor(std::max(a, b) - 0.5 + ROUNDING_NOISE) + window.min[axis];
        if (first <= last && std::max(-first, last) < CLF_MAX_EXTENT) {
            header.displayWindow().min[axis] = static_cast<int>(first);
            header.displayWindow().max[axis] = static_cast<int>(last);
        }
    }
    const double before = header.pixelAspectRatio();
    const double after =
        std::hypot(x[CLF_X] * before, y[CLF_X]) / std::hypot(x[CLF_Y] * before, y[CLF_Y]);
    if (std::isnormal(after) && std::fabs(after / before - 1) > LEAST_CHANGE_OF_SHAPE)
        header.pixelAspectRatio() = static_cast<float>(std::clamp(after, 1e-5, 1e5));
}

/* Returns the data window of the image that these parts make together. */
Imath::Box2i joint_window(const exr::headers &parts)
{
    Imath::Box2i window;
    for (const Imf::Header &header : parts)
        window.extendBy(header.dataWindow());
    return window;
}

/* Updates the headers for what will be written. Each part retains its own data window unless the
 * image was cropped or resized. */
void fit_headers(exr::headers &parts, const Imath::Box2i &window, const Imf::Compression *asked)
{
    const Imath::Box2i before = joint_window(parts);
    for (Imf::Header &header : parts) {
        /* OpenEXR works out the number of chunks anew. */
        header = exr::without_attributes(
            header, [](const std::string &name) { return name == "chunkCount"; });
        header.dataWindow() = before == window ? header.dataWindow() : window;
        /* Unasked, lossy compression would change the layers that were only passing through. */
        if (asked)
            header.compression() = *asked;
        else if (header.compression() > Imf::PIZ_COMPRESSION)
            header.compression() = Imf::ZIP_COMPRESSION;
        if (header.hasTileDescription())
            header.tileDescription().mode = Imf::ONE_LEVEL;
        header.setType(header.hasTileDescription() ? Imf::TILEDIMAGE : Imf::SCANLINEIMAGE);
    }
}

/* These are the integers of a channel as it was read, where floats have rounded some of them. */
struct original_integers {
    const uint32_t *values = nullptr; /* They fill `window`. */
    Imath::Box2i window;              /* It is empty if there are none. */
    affine to_source = {};            /* It takes the image's indices to places in `window`. */
};

original_integers find_integers(const clf_image &shape, const channel &c)
{
    size_t bytes;
    const auto *values = static_cast<const uint32_t *>(
        clf_metadata_get(shape.metadata, exr::integers_key(c).c_str(), &bytes));
    if (!values)
        return {};
    original_integers found = {values, joint_window(exr::unpack_headers(shape.metadata))};
    find_source_pixels(&shape, &found.to_source);
    const Imath::V2i size = found.window.size() + Imath::V2i(1);
    const size_t pixels = static_cast<size_t>(size.x) * static_cast<size_t>(size.y);
    return bytes == pixels * sizeof *values ? found : original_integers{};
}

/* Returns the original integer at the place that a pixel came from, or null if there is none. */
const uint32_t *integer_at(const original_integers &original, size_t x, size_t y)
{
    const Imath::Box2i &window = original.window;
    int64_t at[2];
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        const double *row = original.to_source.at[axis];
        const double place =
            row[CLF_X] * static_cast<double>(x) + row[CLF_Y] * static_cast<double>(y);
        const double nearest = std::floor(place + row[OFFSET_COLUMN] + 0.5);
        if (!(nearest >= window.min[axis] && nearest <= window.max[axis]))
            return nullptr;
        at[axis] = static_cast<int64_t>(nearest) - window.min[axis];
    }
    return original.values + at[CLF_Y] * (window.size().x + 1) + at[CLF_X];
}

/* Converts the row `y` to 32-bit integers. Where a sample still equals the float that its original
 * integer rounded to, it gets that integer back. */
void restore_integers(const std::vector<double> &row, size_t y, const original_integers &original,
                      uint32_t *to)
{
    for (size_t x = 0; x < row.size(); x++) {
        const uint32_t *exact = integer_at(original, x, y);
        const bool is_unchanged = exact && static_cast<float>(*exact) == row[x];
        const double clamped = std::fmin(std::fmax(row[x], 0), UINT32_MAX);
        to[x] = is_unchanged ? *exact : static_cast<uint32_t>(std::nearbyint(clamped));
    }
}

/* A half channel is read as floats if its file has floats too. This gives each NaN the sign and the
 * payload that it had then, which rounding by way of double has lost. */
void restore_half_nans(const char *floats, size_t step, size_t count, uint16_t *halves)
{
    constexpr uint32_t sign = 0x8000, infinity = 0x7c00, payload = 0x3ff;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        std::memcpy(&bits, floats + i * step, sizeof bits);
        if ((halves[i] & ~sign) > infinity && (bits >> 13 & payload))
            halves[i] =
                static_cast<uint16_t>((bits >> 16 & sign) | infinity | (bits >> 13 & payload));
    }
}

/* Describes one channel's samples to OpenEXR. If the channel's type in the file is not the
 * image's, the samples are first converted into `storage`. */
Imf::Slice slice_for(const clf_image &shape, const void *samples, size_t index, const channel &c,
                     std::vector<char> &storage)
{
    const clf_type stored = c.type == Imf::HALF ? CLF_F16 : CLF_F32;
    if (shape.type == (c.type == Imf::UINT ? CLF_U32 : stored))
        return exr::slice_of(shape, samples, index);
    const size_t size = clf_type_size(shape.type),
                 step = size * static_cast<size_t>(shape.channels);
    const auto pixels = static_cast<size_t>(shape.width * shape.height);
    const original_integers original = find_integers(shape, c);
    storage.resize(pixels * clf_type_size(stored));
    std::vector<double> row(static_cast<size_t>(shape.width));
    for (size_t first = 0; first < pixels; first += row.size()) {
        const char *from = static_cast<const char *>(samples) + first * step + index * size;
        for (size_t x = 0; x < row.size(); x++)
            clf_samples_to_double(shape.type, from + x * step, &row[x], 1);
        void *to = &storage[first * clf_type_size(stored)];
        if (c.type == Imf::UINT)
            restore_integers(row, first / row.size(), original, static_cast<uint32_t *>(to));
        else
            clf_samples_from_double(stored, row.data(), to, row.size());
        if (c.type == Imf::HALF && shape.type == CLF_F32)
            restore_half_nans(from, step, row.size(), static_cast<uint16_t *>(to));
    }
    return Imf::Slice::Make(c.type, storage.data(), exr::window_of(shape));
}

void write_part(Imf::MultiPartOutputFile &file, int part, const Imf::FrameBuffer &buffer)
{
    if (file.header(part).hasTileDescription()) {
        Imf::TiledOutputPart output(file, part);
        output.setFrameBuffer(buffer);
        output.writeTiles(0, output.numXTiles() - 1, 0, output.numYTiles() - 1);
    } else {
        Imf::OutputPart output(file, part);
        output.setFrameBuffer(buffer);
        output.writePixels(output.header().dataWindow().size().y + 1);
    }
}

clf_status write_samples(const clf_writer *writer, const void *samples)
{
    layout chosen = choose_layout(writer->shape);
    if (affine to_source; find_source_pixels(&writer->shape, &to_source) &&
                          !exr::unpack_headers(writer->shape.metadata).empty())
        for (Imf::Header &header : chosen.parts)
            follow_samples(header, exr::window_of(writer->shape), to_source);
    fit_headers(chosen.parts, exr::window_of(writer->shape),
                exr::compression_named(writer->compress));
    exr::fit_colour_space(chosen.parts, writer->shape.metadata);
    file_stream stream(writer);
    Imf::MultiPartOutputFile file(stream, chosen.parts.data(),
                                  static_cast<int>(chosen.parts.size()));
    for (size_t part = 0; part < chosen.parts.size(); part++) {
        std::vector<std::vector<char>> storage(chosen.channels.size());
        Imf::FrameBuffer buffer;
        for (size_t i = 0; i < chosen.channels.size(); i++)
            if (const channel &c = chosen.channels[i]; c.part == part)
                buffer.insert(c.name_in_file, slice_for(writer->shape, samples, i, c, storage[i]));
        write_part(file, static_cast<int>(part), buffer);
    }
    return CLF_OK;
}

} // namespace

bool exr_carries(const clf_writer *writer, const char *key)
{
    if (strcmp(key, CLF_CHANNEL_NAMES) != 0)
        return !strcmp(key, CLF_CHROMATICITIES) || !strcmp(key, EXR_ATTRIBUTES_KEY) ||
               !strcmp(key, EXR_WINDOWS_KEY);
    try {
        return !given_names(writer->shape).empty();
    } catch (const std::bad_alloc &) {
        return true; /* Writing the file will fail in the same way. */
    }
}

clf_status exr_write(clf_writer *writer, const void *samples, clf_error *err)
{
    return exr::guarded(err, [=] { return write_samples(writer, samples); });
}
