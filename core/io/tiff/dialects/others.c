/* Three dialects that need only a few lines each: NIH Image, MD Gel and EER. */
#include "io/tiff/dialects/dialects.h"

/* ---- NIH Image, whose header counts the slices that follow the first page's samples ------- */

enum { TAG_NIH_HEADER = 43314, NIH_SLICES_AT = 260 };

static bool is_nih(const tiff_source *source)
{
    return find_tag(source->tags, TAG_NIH_HEADER).count > 0;
}

static clf_status list_nih(tiff_source *source, clf_error *err)
{
    const tag header = find_tag(source->tags, TAG_NIH_HEADER);
    const bool has_count = header.count * header.value_bytes > NIH_SLICES_AT + 1;
    const int64_t slices =
        has_count ? (int16_t)source_number(source, header.offset + NIH_SLICES_AT, 2) : 0;
    CLF_TRY(list_by_format(source, NO_AXIS, err));
    if (source_page_count(source) == 1 && slices > 1) {
        stack_add(&source->series.at->stack, AXIS_Z, slices);
        source->series.at->may_be_bare = true;
    }
    return CLF_OK;
}

const tiff_dialect nih_dialect = {
    .recognises = is_nih, .list = list_nih, .holds_measurements = true};

/* ---- Molecular Dynamics' gels, which may store the square roots of their counts ----------- */

enum { TAG_GEL_ENCODING = 33445, TAG_GEL_SCALE = 33446, TAG_AGILENT_DATA = 37701 };
enum { GEL_SQUARE_ROOT = 2, GEL_LINEAR = 128 };

/* Returns the directory with the gel's tags, which is the first or the second. */
static tag_directory gel_tags(const tiff_source *source)
{
    const bool has_second = source->file && source->file->pages.count > 1;
    return has_second && !find_tag(source->tags, TAG_GEL_ENCODING).count
               ? tiff_directory(source->file, 1)
               : source->tags;
}

/* Agilent's scanners use the same tags for other things. */
static bool is_gel(const tiff_source *source)
{
    return find_tag(gel_tags(source), TAG_GEL_ENCODING).count &&
           !find_tag(source->tags, TAG_AGILENT_DATA).count;
}

static clf_status list_gel(tiff_source *source, clf_error *err)
{
    tiff_series *series;
    CLF_TRY(source_add_series(source, source->first_page, &series, err));
    return source_add_run(source, (page_run){.first_page = source->first_page, .count = 1}, err);
}

static clf_status calibrate_gel(const tiff_source *source, page_decoder *decoder, clf_error *err)
{
    const uint32_t kind = first_tag_value(gel_tags(source), TAG_GEL_ENCODING);
    const double scale = first_tag_ratio(gel_tags(source), TAG_GEL_SCALE);
    if (kind != GEL_SQUARE_ROOT && kind != GEL_LINEAR)
        return CLF_OK;
    if (scale == 0 || decoder->stored.element->kind != 'u' ||
        (decoder->page.bits != 8 && decoder->page.bits != 16))
        return BAD_FILE(err, "it is an MD Gel file whose scale cannot be applied to its samples");
    size_t count;
    float *table = add_calibration(source, decoder, &count);
    if (!table)
        return OUT_OF_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        table[i] = (float)((double)(kind == GEL_SQUARE_ROOT ? i * i : i) * scale);
    return CLF_OK;
}

const tiff_dialect md_gel_dialect = {
    .recognises = is_gel, .list = list_gel, .calibrate = calibrate_gel, .holds_measurements = true};

/* ---- EER, whose pages are lists of the electrons that hit a detector ---------------------- */

enum { TAG_EER_SETTINGS = 65001 };

static bool is_eer(const tiff_source *source)
{
    char start[sizeof "<metadata>"] = "";
    return source->tags.is_bigtiff &&
           read_tag_bytes(find_tag(source->tags, TAG_EER_SETTINGS), start, sizeof start - 1) &&
           strcmp(start, "<metadata>") == 0;
}

static clf_status refuse_eer(tiff_source *source, clf_error *err)
{
    (void)source;
    return BAD_FILE(err, "it is an EER movie of electron events, which is not read; render its "
                         "frames to TIFF first");
}

const tiff_dialect eer_dialect = {.recognises = is_eer, .list = refuse_eer};
