/* The checks that several formats make before they write. Each refusal says what to do instead. */
#include "io/format/format.h"

clf_status writer_check_2d(const clf_writer *writer, clf_error *err)
{
    if (writer->shape.depth > 1 || writer->frames > 1)
        return BAD_IMAGE(err, "%s holds one 2D picture, not a %s; write .tif, .nii or .npy instead",
                         writer->format->name, writer->frames > 1 ? "series" : "volume");
    return CLF_OK;
}

clf_status writer_check_unsigned_2d(const clf_writer *writer, clf_error *err)
{
    const clf_type type = writer->shape.type;
    if (type == CLF_U8 || type == CLF_U16)
        return writer_check_2d(writer, err);
    return BAD_IMAGE(err,
                     "%s holds u8 and u16 samples, not %s. End the pipeline with convert, as in "
                     "'convert type=%s'%s, or write .exr, .pfm or .npy",
                     writer->format->name, clf_type_name(type),
                     type == CLF_I16 ? "u16 offset=32768" : "u8 scale=255",
                     type == CLF_I16 ? "" : ", or with tonemap for HDR data");
}

clf_status writer_check_not_cmyk(const clf_writer *writer, clf_error *err)
{
    if (is_cmyk(&writer->shape))
        return BAD_IMAGE(err, "%s cannot hold CMYK; write .tif, .jpg or .npy instead",
                         writer->format->name);
    return CLF_OK;
}
