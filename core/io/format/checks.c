/* The checks that several formats make before they write. Each refusal says what to do instead. */
#include "io/format/format.h"

void writer_warn(const clf_writer *writer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    warn_about(&writer->sink, writer->path, format, args);
    va_end(args);
}

static clf_status refuse_several(const clf_writer *writer, clf_error *err)
{
    const bool is_volume = writer->shape.depth > 1;
    const char *part = is_volume ? "slice" : "frame";
    return BAD_IMAGE(err,
                     "%s holds one 2D picture, not a %s; write .tif, .nii or .npy instead, or a "
                     "file for each %s with -o '%s_%%04d.%s'",
                     writer->format->name, is_volume && writer->frames == 1 ? "volume" : "series",
                     part, part, writer->extension);
}

clf_status writer_check_2d(const clf_writer *writer, clf_error *err)
{
    return writer->shape.depth > 1 || writer->frames > 1 ? refuse_several(writer, err) : CLF_OK;
}

clf_status writer_check_pictures(const clf_writer *writer, clf_error *err)
{
    const bool is_stream = is_pipe_path(writer->path) && writer->shape.depth == 1;
    return is_stream ? CLF_OK : writer_check_2d(writer, err);
}

clf_status writer_check_unsigned_2d(const clf_writer *writer, clf_error *err)
{
    const clf_type type = writer->shape.type;
    if (type == CLF_U8 || type == CLF_U16)
        return writer_check_pictures(writer, err);
    if (clf_type_is_int32(type))
        return BAD_IMAGE(err,
                         "%s holds u8 and u16 samples, not %s. Write .tif or .npy, or end the "
                         "pipeline with 'convert type=u16' if all values lie from 0 to 65535",
                         writer->format->name, clf_type_name(type));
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
