/* Reads all parts of an EXR as one image. It also makes the checks that OpenEXR leaves out, so
 * that a damaged file can neither claim huge amounts of memory nor yield uninitialised samples. */
#include "io/exr/colour.h"

#include <Iex.h>
#include <ImfIO.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfPartType.h>
#include <ImfRgbaFile.h>
#include <ImfVersion.h>

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>

using exr::channel;

namespace
{

/* This limits the pixels that lie between parts, which take memory but no room in the file. */
constexpr double max_gap_pixels = 1 << 28;

/* ZIP compresses this many lines as one chunk, while RLE and ZIPS take one line each. */
constexpr int zip_chunk_lines = 16;

/* This stream lets OpenEXR read the reader's file from its start. OpenEXR could not open that file
 * again by its path, because a copy of standard input has none. */
class file_stream : public Imf::IStream
{
  public:
    explicit file_stream(const clf_reader *reader) : IStream(reader->path), file(reader->input.file)
    {
        rewind(file);
    }
    bool read(char bytes[], int count) override
    {
        if (fread(bytes, 1, static_cast<size_t>(count), file) == static_cast<size_t>(count)) {
            position += count;
            furthest = std::max(furthest, position);
            return true;
        }
        if (ferror(file))
            Iex::throwErrnoExc();
        throw Iex::InputExc("Early end of file.");
    }
    uint64_t tellg() override
    {
        return static_cast<uint64_t>(os_tell(file));
    }
    void seekg(uint64_t offset) override
    {
        position = static_cast<int64_t>(offset);
        if (!os_seek(file, position, SEEK_SET))
            throw Iex::InputExc("An offset lies outside the file.");
    }
    void clear() override
    {
        clearerr(file);
    }
    /* Returns where the bytes end that have been read so far. */
    int64_t end_of_reading() const
    {
        return furthest;
    }

  private:
    FILE *file;
    int64_t position = 0, furthest = 0;
};

/* Skips a zero-terminated string, and returns whether it had any characters. */
bool skip_string(FILE *file)
{
    bool has_any = false;
    while (getc(file) > 0)
        has_any = true;
    return has_any;
}

/* Reads a little-endian 32-bit number, or returns 0 at the end of the file. */
uint32_t read_number(FILE *file)
{
    uint8_t bytes[sizeof(uint32_t)];
    if (fread(bytes, sizeof bytes, 1, file) != 1)
        return 0;
    return static_cast<uint32_t>(unsigned_from_bytes(bytes, sizeof bytes, false));
}

/* Checks that each attribute of the headers lies within the file. OpenEXR would fill as much
 * memory as an attribute claims before it found that the file ends. */
clf_status check_attribute_sizes(const clf_reader *reader, clf_error *err)
{
    FILE *file = reader->input.file;
    read_number(file); /* This skips the signature. */
    const bool has_parts = Imf::isMultiPart(static_cast<int>(read_number(file)));
    for (bool has_attribute = skip_string(file); has_attribute;) {
        skip_string(file); /* This skips the attribute's type, which follows its name. */
        const int64_t bytes = read_number(file);
        if (bytes > reader->input.bytes - os_tell(file) || !os_seek(file, bytes, SEEK_CUR))
            return BAD_FILE(err, "the file is cut short in its header");
        /* An empty name ends a header, and a second one ends the headers of several parts. */
        has_attribute = skip_string(file) || (has_parts && skip_string(file));
    }
    return feof(file) ? BAD_FILE(err, "the file is cut short in its header") : CLF_OK;
}

double pixels_in(const Imath::Box2i &window)
{
    return (1.0 + window.max.x - window.min.x) * (1.0 + window.max.y - window.min.y);
}

/* Returns the largest factor by which a compression can shrink samples. */
double best_ratio(Imf::Compression compression)
{
    switch (compression) {
    case Imf::NO_COMPRESSION: return 1;
    case Imf::B44_COMPRESSION:
    case Imf::B44A_COMPRESSION: return 11;
    case Imf::RLE_COMPRESSION: return 64;
    case Imf::ZIPS_COMPRESSION:
    case Imf::ZIP_COMPRESSION:
    case Imf::PIZ_COMPRESSION: return BEST_DEFLATE_RATIO;
    case Imf::PXR24_COMPRESSION:
        return BEST_DEFLATE_RATIO * 4.0 / 3;
        /* DWA deflates data that is already run-length coded, or reduced to one number a block. */
    default: return BEST_DEFLATE_RATIO * 128.0;
    }
}

double pixel_bytes_of(const Imf::Header &header)
{
    double bytes = 0;
    for (auto c = header.channels().begin(); c != header.channels().end(); ++c)
        bytes += (c.channel().type == Imf::HALF ? 2.0 : 4.0) / c.channel().xSampling /
                 c.channel().ySampling;
    return bytes;
}

/* Returns the fewest bytes in which a file could store this part's samples. */
double fewest_bytes(const Imf::Header &header)
{
    return pixel_bytes_of(header) * pixels_in(header.dataWindow()) /
           best_ratio(header.compression());
}

/* Returns whether a chunk of `stored` bytes unpacks to the `expected` bytes. The compression is
 * none, RLE, ZIPS or ZIP, and the chunk is smaller than its samples. */
bool unpacks_to(Imf::Compression compression, const int8_t *chunk, int stored, uLongf expected)
{
    uLongf bytes = 0;
    if (compression == Imf::RLE_COMPRESSION) {
        /* A negative count precedes that many literal bytes, and any other one byte to repeat. */
        for (int at = 0; at < stored; at += chunk[at] < 0 ? 1 - chunk[at] : 2)
            bytes += static_cast<uLongf>(chunk[at] < 0 ? -chunk[at] : chunk[at] + 1);
    } else if (compression != Imf::NO_COMPRESSION) {
        std::vector<Bytef> unpacked(expected);
        bytes = expected;
        if (uncompress(unpacked.data(), &bytes, reinterpret_cast<const Bytef *>(chunk),
                       static_cast<uLong>(stored)) == Z_MEM_ERROR)
            throw std::bad_alloc();
    }
    return bytes == expected;
}

/* Returns false if a part's first chunk is too short for the width in its header. OpenEXR 3.1
 * pads such lines with whatever its buffer held. Tiles and the more complex compressions pass
 * unchecked. */
bool has_whole_lines(Imf::MultiPartInputFile &file, int part)
{
    const Imf::Header &header = file.header(part);
    if (header.hasTileDescription() || header.compression() > Imf::ZIP_COMPRESSION)
        return true;
    const Imath::V2i size = header.dataWindow().size() + Imath::V2i(1, 1);
    const int lines =
        std::min(size.y, header.compression() == Imf::ZIP_COMPRESSION ? zip_chunk_lines : 1);
    const double expected = pixel_bytes_of(header) * size.x * lines;
    const char *chunk;
    int stored;
    Imf::InputPart(file, part).rawPixelData(header.dataWindow().min.y, chunk, stored);
    return stored >= expected ||
           unpacks_to(header.compression(), reinterpret_cast<const int8_t *>(chunk), stored,
                      static_cast<uLongf>(expected));
}

/* Returns whether the file holds just luminance and chroma, which OpenEXR can turn into RGB. */
bool has_chroma(const Imf::MultiPartInputFile &file)
{
    const Imf::ChannelList &list = file.header(0).channels();
    const std::set<std::string> known = {"Y", "RY", "BY", "A"};
    bool has_others = file.parts() > 1;
    for (auto c = list.begin(); c != list.end(); ++c)
        has_others |= known.count(c.name()) == 0;
    return !has_others && list.findChannel("RY");
}

/* Returns the headers of all parts, with luminance and chroma replaced by the RGB that they
 * become. */
exr::headers headers_of(const Imf::MultiPartInputFile &file)
{
    exr::headers parts;
    parts.reserve(static_cast<size_t>(file.parts()));
    for (int i = 0; i < file.parts(); i++)
        parts.push_back(file.header(i));
    if (has_chroma(file)) {
        Imf::ChannelList colours;
        for (const char *name : {"R", "G", "B", "A"})
            if (*name != 'A' || parts[0].channels().findChannel(name))
                colours.insert(name, Imf::Channel(Imf::HALF));
        parts[0].channels() = colours;
    }
    return parts;
}

clf_status check_part(const clf_reader *reader, const Imf::Header &header, clf_error *err)
{
    if (header.hasType() && Imf::isDeepData(header.type()))
        return BAD_FILE(err, "it holds deep data; flatten it first");
    for (auto c = header.channels().begin(); c != header.channels().end(); ++c)
        if (c.channel().xSampling != 1 || c.channel().ySampling != 1)
            return BAD_FILE(err, "the channel %s is subsampled", c.name());
    if (header.hasTileDescription() && header.tileDescription().mode != Imf::ONE_LEVEL)
        reader_warn(reader, "of its levels of resolution, only the finest is read");
    return CLF_OK;
}

void read_part(Imf::MultiPartInputFile &file, size_t part, const Imf::FrameBuffer &buffer)
{
    Imf::InputPart input(file, static_cast<int>(part));
    input.setFrameBuffer(buffer);
    input.readPixels(input.header().dataWindow().min.y, input.header().dataWindow().max.y);
}

/* Stores a channel of 32-bit integers in the metadata if floats would round any of them. Such
 * channels hold object numbers, which must reach an EXR output unchanged. A u32 image needs the
 * entry too, because a filter may turn it into floats. */
clf_status preserve_integers(clf_reader *reader, Imf::MultiPartInputFile &file, const channel &c,
                             clf_error *err)
{
    const auto count = static_cast<size_t>(reader->shape.width * reader->shape.height);
    /* A vector would touch every page before the file has shown that it holds the samples. */
    const std::unique_ptr<uint32_t[], decltype(&free)> values(
        static_cast<uint32_t *>(calloc(count, sizeof(uint32_t))), free);
    if (!values)
        return OUT_OF_MEMORY(err);
    Imf::FrameBuffer buffer;
    buffer.insert(c.name_in_file,
                  Imf::Slice::Make(Imf::UINT, values.get(), exr::window_of(reader->shape)));
    read_part(file, c.part, buffer);
    size_t rounded = 0;
    for (size_t i = 0; i < count; i++)
        rounded += static_cast<double>(static_cast<float>(values[i])) != values[i];
    if (rounded == 0)
        return CLF_OK;
    if (reader->shape.type != CLF_U32)
        reader_warn(reader, "%zu integers of %s were rounded to f32; an EXR output gets them back",
                    rounded, c.name.c_str());
    return clf_metadata_set(&reader->shape.metadata, exr::integers_key(c).c_str(), values.get(),
                            count * sizeof values[0], err);
}

/* Returns whether a header says more than how its samples are stored and what their colours are. */
bool has_own_attributes(const Imf::Header &header)
{
    const std::set<std::string> structural = {
        "channels",  "chunkCount", "compression",      "dataWindow",         "displayWindow",
        "lineOrder", "name",       "pixelAspectRatio", "screenWindowCenter", "screenWindowWidth",
        "tiles",     "type",       "version",          "dwaCompressionLevel"};
    bool has_any = header.pixelAspectRatio() != 1 || header.screenWindowWidth() != 1 ||
                   header.screenWindowCenter() != Imath::V2f(0, 0);
    for (auto entry = header.begin(); entry != header.end(); ++entry)
        has_any |= !structural.count(entry.name()) && !exr::states_colour_space(entry.name());
    return has_any;
}

bool has_own_windows(const Imf::Header &header)
{
    return header.dataWindow() != header.displayWindow() ||
           header.dataWindow().min != Imath::V2i(0, 0);
}

/* Records what the samples mean, and marks what only an EXR can carry. */
clf_status describe_meaning(clf_reader *reader, const exr::headers &parts,
                            const std::vector<channel> &channels, clf_error *err)
{
    clf_metadata **metadata = &reader->shape.metadata;
    if (exr::has_alpha(channels))
        CLF_TRY(mark_alpha(&reader->shape, ALPHA_PREMULTIPLIED, err));
    if (std::any_of(parts.begin(), parts.end(), has_own_attributes))
        CLF_TRY(clf_metadata_set(metadata, EXR_ATTRIBUTES_KEY, "", 1, err));
    if (std::any_of(parts.begin(), parts.end(), has_own_windows))
        CLF_TRY(clf_metadata_set(metadata, EXR_WINDOWS_KEY, "", 1, err));
    return exr::describe_colour_space(reader, parts, err);
}

/* Checks all parts, and fills in the reader's shape and metadata. */
clf_status describe(clf_reader *reader, clf_error *err)
{
    CLF_TRY(check_attribute_sizes(reader, err));
    file_stream stream(reader);
    Imf::MultiPartInputFile file(stream);
    const exr::headers parts = headers_of(file);
    Imath::Box2i window;
    double needed = 0, covered = 0;
    for (size_t i = 0; i < parts.size(); i++) {
        CLF_TRY(check_part(reader, parts[i], err));
        if (!file.partComplete(static_cast<int>(i)))
            return BAD_FILE(err, "the file is cut short");
        window.extendBy(parts[i].dataWindow());
        covered += pixels_in(parts[i].dataWindow());
        needed += fewest_bytes(file.header(static_cast<int>(i)));
    }
    const std::vector<channel> channels = exr::list_channels(parts);
    if (channels.empty())
        return BAD_FILE(err, "it has no channels");
    clf_image &shape = reader->shape;
    const bool is_u32 = reader_keeps_int32(reader) && exr::has_only_integers(channels);
    shape.type = is_u32 ? CLF_U32 : exr::image_type(channels);
    shape.channels = static_cast<int64_t>(channels.size());
    shape.width = int64_t{window.max.x} - window.min.x + 1;
    shape.height = int64_t{window.max.y} - window.min.y + 1;
    shape.origin[CLF_X] = window.min.x;
    shape.origin[CLF_Y] = window.min.y;
    CLF_TRY(reader_expect_bytes(reader, needed, err));
    if (pixels_in(window) - covered > max_gap_pixels)
        return BAD_FILE(err, "the space between its parts is past the limit of 2^28 pixels");
    if (exr::window_of(shape) != window)
        return BAD_FILE(err, "its data window starts past the limit of 2^29");

    const std::string names = exr::joined_names(channels), packed = exr::pack_headers(parts);
    CLF_TRY(clf_metadata_set(&shape.metadata, CLF_CHANNEL_NAMES, names.data(), names.size(), err));
    for (const channel &c : channels)
        if (c.type == Imf::UINT)
            CLF_TRY(preserve_integers(reader, file, c, err));
    CLF_TRY(describe_meaning(reader, parts, channels, err));
    return clf_metadata_set(&shape.metadata, exr::headers_key, packed.data(), packed.size(), err);
}

/* Reads luminance and chroma as RGB, or as RGBA if the file has alpha. */
void read_chroma(const clf_reader *reader, void *samples)
{
    const Imath::Box2i window = exr::window_of(reader->shape);
    const auto width = static_cast<size_t>(reader->shape.width);
    const size_t pixel_bytes = static_cast<size_t>(reader->shape.channels) * sizeof(half);
    std::vector<Imf::Rgba> pixels(width * static_cast<size_t>(reader->shape.height));
    file_stream stream(reader);
    Imf::RgbaInputFile file(stream);
    file.setFrameBuffer(Imf::ComputeBasePointer(pixels.data(), window), 1, width);
    file.readPixels(window.min.y, window.max.y);
    for (size_t i = 0; i < pixels.size(); i++)
        std::memcpy(static_cast<char *>(samples) + i * pixel_bytes, &pixels[i], pixel_bytes);
}

clf_status read_samples(const clf_reader *reader, void *samples, clf_error *err)
{
    file_stream stream(reader);
    Imf::MultiPartInputFile file(stream);
    const exr::headers parts = headers_of(file);
    if (exr::pack_headers(parts) != exr::pack_headers(exr::unpack_headers(reader->shape.metadata)))
        return BAD_FILE(err, "the file changed while it was being read");
    if (has_chroma(file)) {
        read_chroma(reader, samples);
        return CLF_OK;
    }
    const auto has_margin = [&](const Imf::Header &part) {
        return part.dataWindow() != exr::window_of(reader->shape);
    };
    if (std::any_of(parts.begin(), parts.end(), has_margin))
        std::memset(samples, 0, clf_image_bytes(&reader->shape));
    const std::vector<channel> channels = exr::list_channels(parts);
    std::vector<Imf::FrameBuffer> buffers(parts.size());
    for (size_t i = 0; i < channels.size(); i++)
        buffers[channels[i].part].insert(channels[i].name_in_file,
                                         exr::slice_of(reader->shape, samples, i));
    for (size_t part = 0; part < parts.size(); part++) {
        read_part(file, part, buffers[part]);
        if (!has_whole_lines(file, static_cast<int>(part)))
            return BAD_FILE(err, "its lines are shorter than its header says");
    }
    reader_notice_next_file_at(reader, stream.end_of_reading());
    return CLF_OK;
}

} // namespace

clf_status exr_open(clf_reader *reader, clf_error *err)
{
    return exr::guarded(err, [=] { return describe(reader, err); });
}

clf_status exr_read(clf_reader *reader, int64_t, void *samples, clf_error *err)
{
    return exr::guarded(err, [=] { return read_samples(reader, samples, err); });
}
