#include "exr_channels.h"

#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfPartType.h>
#include <ImfRgbaFile.h>

#include <cstring>

using exr::channel;

namespace
{

/* Luminance with chroma at a lower resolution, which OpenEXR turns into RGB. */
bool has_chroma(const Imf::MultiPartInputFile &file)
{
    const Imf::ChannelList &list = file.header(0).channels();
    bool has_others = file.parts() > 1;
    for (auto c = list.begin(); c != list.end(); ++c)
        has_others |= !std::strstr(" Y RY BY A ", (std::string(" ") + c.name() + " ").c_str());
    return !has_others && list.findChannel("RY");
}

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

/* Object numbers must not change on their way through floats. */
clf_status keep_integers(clf_reader *reader, Imf::MultiPartInputFile &file, const channel &c,
                         clf_error *err)
{
    std::vector<uint32_t> values(static_cast<size_t>(reader->shape.width * reader->shape.height));
    Imf::FrameBuffer buffer;
    buffer.insert(c.name_in_file,
                  Imf::Slice::Make(Imf::UINT, values.data(), exr::window_of(reader->shape)));
    read_part(file, c.part, buffer);
    size_t rounded = 0;
    for (const uint32_t value : values)
        rounded += static_cast<double>(static_cast<float>(value)) != value;
    if (rounded == 0)
        return CLF_OK;
    reader_warn(reader, "%zu integers of %s were rounded to f32; an EXR output gets them back",
                rounded, c.name.c_str());
    return clf_metadata_set(&reader->shape.metadata, exr::integers_key(c).c_str(), values.data(),
                            values.size() * sizeof values[0], err);
}

clf_status describe(clf_reader *reader, clf_error *err)
{
    Imf::MultiPartInputFile file(reader->location);
    const exr::headers parts = headers_of(file);
    Imath::Box2i window;
    for (size_t i = 0; i < parts.size(); i++) {
        CLF_TRY(check_part(reader, parts[i], err));
        if (!file.partComplete(static_cast<int>(i)))
            return BAD_FILE(err, "the file is cut short");
        window.extendBy(parts[i].dataWindow());
    }
    const std::vector<channel> channels = exr::list_channels(parts);
    if (channels.empty())
        return BAD_FILE(err, "it has no channels");
    clf_image &shape = reader->shape;
    shape.type = exr::image_type(channels);
    shape.channels = static_cast<int64_t>(channels.size());
    shape.width = int64_t{window.max.x} - window.min.x + 1;
    shape.height = int64_t{window.max.y} - window.min.y + 1;
    shape.origin[CLF_X] = window.min.x;
    shape.origin[CLF_Y] = window.min.y;
    CLF_TRY(reader_expect(reader, 0, err));
    if (exr::window_of(shape) != window)
        return BAD_FILE(err, "its data window starts past the limit of 2^29");

    const std::string names = exr::joined_names(channels), packed = exr::pack_headers(parts);
    CLF_TRY(clf_metadata_set(&shape.metadata, CLF_CHANNEL_NAMES, names.data(), names.size(), err));
    for (const channel &c : channels)
        if (c.type == Imf::UINT)
            CLF_TRY(keep_integers(reader, file, c, err));
    return clf_metadata_set(&shape.metadata, exr::headers_key, packed.data(), packed.size(), err);
}

void read_chroma(const clf_reader *reader, void *samples)
{
    const Imath::Box2i window = exr::window_of(reader->shape);
    const auto width = static_cast<size_t>(reader->shape.width);
    const size_t pixel_bytes = static_cast<size_t>(reader->shape.channels) * sizeof(half);
    std::vector<Imf::Rgba> pixels(width * static_cast<size_t>(reader->shape.height));
    Imf::RgbaInputFile file(reader->location);
    file.setFrameBuffer(Imf::ComputeBasePointer(pixels.data(), window), 1, width);
    file.readPixels(window.min.y, window.max.y);
    for (size_t i = 0; i < pixels.size(); i++)
        std::memcpy(static_cast<char *>(samples) + i * pixel_bytes, &pixels[i], pixel_bytes);
}

clf_status read_samples(const clf_reader *reader, void *samples, clf_error *err)
{
    Imf::MultiPartInputFile file(reader->location);
    const exr::headers parts = headers_of(file);
    if (exr::pack_headers(parts) != exr::pack_headers(exr::unpack_headers(reader->shape.metadata)))
        return BAD_FILE(err, "the file changed while it was being read");
    if (has_chroma(file)) {
        read_chroma(reader, samples);
        return CLF_OK;
    }
    if (parts.size() > 1)
        std::memset(samples, 0, clf_image_bytes(&reader->shape));
    const std::vector<channel> channels = exr::list_channels(parts);
    std::vector<Imf::FrameBuffer> buffers(parts.size());
    for (size_t i = 0; i < channels.size(); i++)
        buffers[channels[i].part].insert(channels[i].name_in_file,
                                         exr::slice_of(reader->shape, samples, i));
    for (size_t part = 0; part < parts.size(); part++)
        read_part(file, part, buffers[part]);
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
