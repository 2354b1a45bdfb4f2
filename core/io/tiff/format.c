/* TIFF's entry in the list of formats. A build without libtiff still recognises the files. */
#include "io/tiff/tiff.h"

#if HAVE_TIFF
#include "io/tiff/internal.h"
#endif

/* The signature is the byte order, II or MM, and then a 16-bit version: 42 ('*') for classic
 * TIFF, or 43 ('+') for BigTIFF. */
static bool recognises(const char head[SIGNATURE_BYTES])
{
    return memcmp(head, "II*", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
           memcmp(head, "II+", 4) == 0 || memcmp(head, "MM\0+", 4) == 0;
}

#if HAVE_TIFF
static const metadata_entry own_entries[] = {
    {COLOUR_MAP_KEY, "the lookup table (LUT)"},
    {INVERTED_KEY, "the inverted lookup table (LUT)"},
    {IMAGEJ_LUTS_KEY, "ImageJ's LUTs"},
    {IMAGEJ_RANGES_KEY, "ImageJ's display ranges"},
    {IMAGEJ_RANGE_KEY, "ImageJ's display ranges"},
    {IMAGEJ_LABELS_KEY, "ImageJ's slice labels"},
    {IMAGEJ_SETTINGS_KEY, "ImageJ's display mode"},
    {IMAGEJ_ORIGIN_KEY, "ImageJ's origin"},
    {IMAGEJ_VALUE_UNIT_KEY, "the unit of the values"},
    {IMAGEJ_INFO_KEY, "ImageJ's info text"},
    {IMAGEJ_PROPERTIES_KEY, "ImageJ's properties"},
    {IMAGEJ_ROI_KEY, "ImageJ's selection (ROI)"},
    {IMAGEJ_OVERLAY_KEY, "ImageJ's overlay"},
    {OME_KEY, "the OME metadata, such as wavelengths and positions"},
    {GEO_KEY, "the GeoTIFF georeferencing"},
    {GEO_RPC_KEY, "the GeoTIFF sensor model (RPC)"},
    {GEO_NO_DATA_KEY, "the GeoTIFF no-data value"},
    {GEO_BANDS_KEY, "GDAL's metadata, such as the scale and offset of each band"},
    {0},
};
#endif

const file_format tiff_format = {
    .name = "TIFF",
    .extensions = {"tif"},
    .other_extensions = {"tiff", "btf"},
    .has_images = true,
    .recognises = recognises,
#if HAVE_TIFF
    .open = tiff_open_reader,
    .own_entries = own_entries,
    .check = tiff_check,
    .carries = tiff_carries,
    .name_losses = tiff_name_losses,
    .read_slab = tiff_read,
    .write_slab = tiff_write,
    .begin = tiff_begin,
    .finish = tiff_finish,
    .close_reader = tiff_close_reader,
    .close_writer = tiff_close_writer,
#else
    .missing_library = "libtiff 4.5 or later and Expat",
#endif
};
