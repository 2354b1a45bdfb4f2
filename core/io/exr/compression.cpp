/* The methods of compression that a caller can ask for by name. */
#include "io/exr/channels.h"

namespace
{

constexpr struct {
    const char *name;
    Imf::Compression compression;
} methods[] = {
    {"none", Imf::NO_COMPRESSION},     {"rle", Imf::RLE_COMPRESSION},
    {"zips", Imf::ZIPS_COMPRESSION},   {"zip", Imf::ZIP_COMPRESSION},
    {"deflate", Imf::ZIP_COMPRESSION}, {"piz", Imf::PIZ_COMPRESSION},
    {"pxr24", Imf::PXR24_COMPRESSION}, {"b44", Imf::B44_COMPRESSION},
    {"b44a", Imf::B44A_COMPRESSION},   {"dwaa", Imf::DWAA_COMPRESSION},
    {"dwab", Imf::DWAB_COMPRESSION},
};

/* OpenEXR counts the bytes of a chunk in an int. DWAB has 256 rows in one, and needs room for
 * several forms of them. */
constexpr int64_t max_dwab_row_samples = 1 << 19, max_dwaa_row_samples = 1 << 22;

} // namespace

const Imf::Compression *exr::compression_named(const char *name)
{
    for (const auto &method : methods)
        if (name && same_name(name, method.name))
            return &method.compression;
    return nullptr;
}

clf_status exr_check_compression(const clf_writer *writer, clf_error *err)
{
    if (!writer->compress)
        return CLF_OK;
    const Imf::Compression *chosen = exr::compression_named(writer->compress);
    if (!chosen) {
        char choices[128] = "";
        for (const auto &method : methods) {
            const size_t used = strlen(choices);
            snprintf(choices + used, sizeof choices - used, "%s%s", used ? ", " : "", method.name);
        }
        return CLF_FAIL(err, CLF_ERROR_USAGE, "an EXR cannot be compressed with '%.32s'; use %s",
                        writer->compress, choices);
    }
    const int64_t row_samples = writer->shape.width * writer->shape.channels;
    if ((*chosen == Imf::DWAB_COMPRESSION && row_samples > max_dwab_row_samples) ||
        (*chosen == Imf::DWAA_COMPRESSION && row_samples > max_dwaa_row_samples))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the rows are too long for %s; use zip",
                        writer->compress);
    return CLF_OK;
}
