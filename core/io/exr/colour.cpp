/* Finds an EXR's primaries, and keeps an output's attributes true to its samples.
 *
 * Three attributes can state them. The flag of an ACES container comes first, then the name that
 * the Color Interop Forum gives to the colour space, and then the chromaticities themselves.
 */
#include "io/exr/colour.h"

#include <ImfIntAttribute.h>
#include <ImfStandardAttributes.h>

#include <clfilter/colour.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace exr
{
namespace
{

using primaries = std::array<double, 8>;

constexpr const char *aces_flag = "acesImageContainerFlag", *interop_id = "colorInteropID";

constexpr primaries srgb = {0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329};
constexpr primaries aces = {0.7347, 0.2653, 0, 1, 0.0001, -0.077, 0.32168, 0.33767};

/* A linear colour space is called "lin_GAMUT_scene" or "lin_GAMUT_display". */
constexpr struct {
    const char *name;
    primaries numbers;
} gamuts[] = {
    {"rec709", srgb},
    {"ap0", aces},
    {"ap1", {0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767}},
    {"p3d65", {0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329}},
    {"rec2020", {0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329}},
    {"adobergb", {0.64, 0.33, 0.21, 0.71, 0.15, 0.06, 0.3127, 0.329}},
};

/* Writers round the same primaries in different ways, but by less than this. */
constexpr double rounding = 1e-4;

bool are_alike(const primaries &a, const primaries &b)
{
    return std::equal(a.begin(), a.end(), b.begin(),
                      [](double x, double y) { return std::fabs(x - y) < rounding; });
}

/* Returns the name of the colour space, from the first part that holds colours, or else "". */
std::string interop_name(const headers &parts)
{
    for (const Imf::Header &header : parts) {
        const auto *id = header.findTypedAttribute<Imf::StringAttribute>(interop_id);
        if (id && id->value() != "data" && id->value() != "unknown")
            return id->value();
    }
    return "";
}

const primaries *named_primaries(const std::string &name)
{
    for (const auto &gamut : gamuts)
        for (const char *state : {"_scene", "_display"})
            if (name == std::string("lin_") + gamut.name + state)
                return &gamut.numbers;
    return nullptr;
}

primaries primaries_of(const headers &parts)
{
    for (const Imf::Header &header : parts)
        if (const auto *flag = header.findTypedAttribute<Imf::IntAttribute>(aces_flag))
            if (flag->value() == 1)
                return aces;
    if (const primaries *named = named_primaries(interop_name(parts)))
        return *named;
    for (const Imf::Header &header : parts) {
        if (Imf::hasChromaticities(header)) {
            const Imf::Chromaticities &c = Imf::chromaticities(header);
            return {c.red.x,  c.red.y,  c.green.x, c.green.y,
                    c.blue.x, c.blue.y, c.white.x, c.white.y};
        }
    }
    return srgb;
}

Imf::Chromaticities to_attribute(const primaries &numbers)
{
    const auto point = [&](size_t i) { return Imath::V2f(Imath::V2d(numbers[i], numbers[i + 1])); };
    return {point(0), point(2), point(4), point(6)};
}

} // namespace

bool states_colour_space(const std::string &attribute)
{
    return attribute == "chromaticities" || attribute == "adoptedNeutral" ||
           attribute == aces_flag || attribute == interop_id;
}

clf_status describe_colour_space(clf_reader *reader, const headers &parts, clf_error *err)
{
    const std::string name = interop_name(parts);
    if (!name.empty() && !named_primaries(name))
        reader_warn(reader,
                    "its colour space, '%.64s', is not a linear one that is known, so tonemap "
                    "would show it wrongly",
                    name.c_str());
    const primaries numbers = primaries_of(parts);
    if (are_alike(numbers, srgb))
        return CLF_OK;
    return clf_metadata_set(&reader->shape.metadata, CLF_CHROMATICITIES, numbers.data(),
                            sizeof numbers, err);
}

void fit_colour_space(headers &parts, const clf_metadata *metadata)
{
    size_t bytes;
    const void *entry = clf_metadata_get(metadata, CLF_CHROMATICITIES, &bytes);
    primaries numbers = srgb;
    if (bytes == sizeof numbers)
        std::memcpy(numbers.data(), entry, bytes);
    const bool are_unchanged = are_alike(numbers, primaries_of(parts));
    for (Imf::Header &header : parts) {
        /* An ACES container is never compressed. */
        const bool stops_being_container =
            header.find(aces_flag) != header.end() && header.compression() != Imf::NO_COMPRESSION;
        if (are_unchanged && !stops_being_container)
            continue;
        header = without_attributes(header, [&](const std::string &name) {
            return are_unchanged ? name == aces_flag : states_colour_space(name);
        });
        if (!are_alike(numbers, srgb))
            Imf::addChromaticities(header, to_attribute(numbers));
    }
}

} // namespace exr
