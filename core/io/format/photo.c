/* Takes a photograph's metadata from a file, and names what does not reach an output. */
#include "io/format/format.h"

#include <stdlib.h>

static const struct {
    unsigned bit;
    const char *phrase;
} exif_losses[] = {
    {EXIF_LOST_MAKER_NOTE, "the camera maker's notes"},
    {EXIF_LOST_TAGS, "some EXIF tags"},
    {EXIF_LOST_ALL, "the EXIF data (this build lacks libexif)"},
};

static clf_status leave_behind(clf_reader *reader, unsigned lost, clf_error *err)
{
    for (size_t i = 0; i < CLF_COUNT(exif_losses); i++)
        if (lost & exif_losses[i].bit)
            CLF_TRY(reader_leaves_behind(reader, exif_losses[i].phrase, err));
    return CLF_OK;
}

clf_status reader_take_exif_tags(clf_reader *reader, tag_directory first, int orientation,
                                 bool takes_description, clf_error *err)
{
    unsigned lost = 0;
    CLF_TRY(exif_from_directory(&reader->shape, first, orientation, takes_description, &lost, err));
    return leave_behind(reader, lost, err);
}

clf_status reader_add_exif_values(clf_reader *reader, const exif_values *values, clf_error *err)
{
    unsigned lost = 0;
    CLF_TRY(exif_add_values(&reader->shape, values, &lost, err));
    return leave_behind(reader, lost, err);
}

clf_status reader_take_resources(clf_reader *reader, const void *resources, size_t bytes,
                                 clf_error *err)
{
    bool has_others;
    CLF_TRY(iptc_from_resources(&reader->shape, resources, bytes, &has_others, err));
    return has_others ? reader_leaves_behind(reader, "Photoshop's resources", err) : CLF_OK;
}

bool resolution_carries(const clf_image *shape, const char *key)
{
    pixel_density implied;
    const bool has_z = shape->rank == 3 && shape->spacing[CLF_Z] > 0;
    return strcmp(key, RESOLUTION_KEY) == 0 || (resolution_from_spacing(shape, &implied) && !has_z);
}

clf_status writer_drops_from_exif_in_tiff(clf_writer *writer, clf_error *err)
{
    exif_directories trial = {0};
    const clf_status status = exif_lay_out(&writer->shape, &trial, err);
    free(trial.bytes.chars);
    CLF_TRY(status);
    for (size_t i = 0; i < CLF_COUNT(exif_losses); i++)
        if (trial.lost & exif_losses[i].bit)
            CLF_TRY(writer_drops(writer, exif_losses[i].phrase, err));
    return CLF_OK;
}
