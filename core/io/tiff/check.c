/* Checks a TIFF output before any work is done: what it cannot hold, what it leaves out, and
 * whether ImageJ will open it. */
#include "io/tiff/internal.h"

clf_status tiff_check(const clf_writer *writer, clf_error *err)
{
    const tiff_output output = output_for(writer);
    if (stack_plane_count(&output.stack) >= MAX_PAGES)
        return BAD_IMAGE(err, "a TIFF gets fewer than 2^20 pages; write .npy or .nii instead");
    if (writer->shape.type == CLF_F16 && has_ome_name(writer->path))
        return BAD_IMAGE(err, "OME-TIFF cannot hold f16; end the pipeline with 'convert type=f32'");
    uint16_t compression;
    return find_compression(writer->compress, &compression, err);
}

bool tiff_carries(const clf_writer *writer, const char *key)
{
    const tiff_output output = output_for(writer);
    return output_carries(&output, key);
}

/* ImageJ opens pages of several samples only as 8-bit or 16-bit colour. */
static bool imagej_opens_samples(const tiff_output *output, uint16_t compression)
{
    const tiff_style *style = &output->style;
    if (style->samples == 3)
        return style->type == CLF_U8 || style->type == CLF_U16;
    if (style->samples == 4 && style->type == CLF_U8)
        return style->photometric != PHOTOMETRIC_MINISBLACK;
    if (style->samples == 4 && style->type == CLF_U16)
        return output->stack.count == 0 && compression == COMPRESSION_NONE &&
               style->photometric != PHOTOMETRIC_SEPARATED;
    return style->samples == 1;
}

/* Returns what keeps ImageJ's own reader from opening the file, and the way out, or else NULL. */
static const char *imagej_obstacle(const clf_writer *writer, const tiff_output *output)
{
    const tiff_style *style = &output->style;
    uint16_t compression = COMPRESSION_NONE;
    find_compression(writer->compress, &compression, NULL);
    const double bytes = (double)writer->frames * (double)clf_image_bytes(&writer->shape);
    if (style->type == CLF_F16)
        return "f16 samples; end the pipeline with 'convert type=f32'";
    if (!imagej_opens_samples(output, compression))
        return "pages with this many samples of this type, though Fiji's Bio-Formats importer can";
    if (compression == COMPRESSION_ZSTD || compression == COMPRESSION_LZMA)
        return "this compression; choose deflate or lzw";
    if (strcmp(writer->extension, "btf") == 0 ||
        (compression == COMPRESSION_NONE && bytes > UINT32_MAX))
        return "a BigTIFF, though Fiji's Bio-Formats importer can";
    return NULL;
}

clf_status tiff_name_losses(clf_writer *writer, clf_error *err)
{
    const tiff_output output = output_for(writer);
    const char *obstacle = imagej_obstacle(writer, &output);
    if (obstacle)
        writer_warn(writer, "ImageJ cannot open %s", obstacle);
    if (output.is_ome)
        CLF_TRY(ome_name_losses(writer, &output, err));
    if (exif_text(output.shape, TAG_DESCRIPTION) && !output_text(&output, TAG_DESCRIPTION))
        CLF_TRY(writer_drops(writer, "the image's description", err));
    return writer_drops_from_exif_in_tiff(writer, err);
}
