/* What the dialects use to list a file's series, and to read their makers' binary headers. */
#include "io/tiff/dialects/dialects.h"

clf_status source_add_series(tiff_source *source, int64_t page, tiff_series **added, clf_error *err)
{
    if (source->series.count == MAX_SERIES)
        return BAD_FILE(err, "it is past the limit of 2^16 series");
    const tiff_series series = {
        .name = "", .format = source->file->pages.at[page].format, .planar_axis = AXIS_C};
    if (!LIST_PUSH(source->series, series))
        return OUT_OF_MEMORY(err);
    *added = &source->series.at[source->series.count - 1];
    return CLF_OK;
}

clf_status source_add_run(tiff_source *source, page_run run, clf_error *err)
{
    page_run *last = source->runs.count ? &source->runs.at[source->runs.count - 1] : NULL;
    const bool continues = last && last->series == run.series && !last->file && !run.file &&
                           run.count != ALL_PAGES &&
                           run.first_plane - last->first_plane == last->count &&
                           run.first_page - last->first_page == last->count;
    if (continues)
        last->count += run.count;
    return continues || LIST_PUSH(source->runs, run) ? CLF_OK : OUT_OF_MEMORY(err);
}

clf_status source_add_all_pages(tiff_source *source, tiff_series **added, clf_error *err)
{
    CLF_TRY(source_add_series(source, source->first_page, added, err));
    for (int64_t page = 0, plane = 0; page < (int64_t)source->file->pages.count; page++)
        if (!source->file->pages.at[page].is_preview)
            CLF_TRY(source_add_run(source, (page_run){source->series.count - 1, plane++, page, 1},
                                   err));
    return CLF_OK;
}

int64_t source_page_count(const tiff_source *source)
{
    int64_t count = 0;
    for (size_t i = 0; i < source->file->pages.count; i++)
        count += !source->file->pages.at[i].is_preview;
    return count;
}

uint64_t source_number(const tiff_source *source, int64_t offset, size_t bytes)
{
    uint8_t stored[sizeof(uint64_t)];
    return tiff_read_at(source->file, offset, stored, bytes)
               ? unsigned_from_bytes(stored, bytes, source->tags.is_big_endian)
               : 0;
}

double source_double(const tiff_source *source, int64_t offset)
{
    const uint64_t bits = source_number(source, offset, sizeof bits);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

const char *source_text(const tiff_source *source, int64_t offset, size_t bytes)
{
    const tag characters = {source->tags, offset, (int64_t)bytes, .value_bytes = 1};
    const char *loaded = tiff_load_tag(source->file, characters);
    return loaded ? loaded : "";
}

const char *second_description(const tiff_source *source, tag_directory tags)
{
    bool is_second = false;
    for (int64_t i = 0, count = count_tags(tags); i < count; i++) {
        const tag found = tag_at(tags, i);
        if (found.id == TAG_DESCRIPTION && is_second)
            return source_text(source, found.offset,
                               found.value_bytes == 1 ? (size_t)found.count : 0);
        is_second |= found.id == TAG_DESCRIPTION;
    }
    return "";
}

const char *json_value(const char *json, const char *key)
{
    const char *at = strstr(json, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), " :\"[") : "";
}

clf_status open_file_of_set(const clf_reader *reader, const char *name, input_store *input,
                            clf_error *err)
{
    if (is_pipe_path(reader->path))
        return BAD_FILE(err, "a pipe has no folder to find it in");
    /* A description must not make the reader look at files elsewhere on the machine. */
    if (!*name || os_root_length(name) > 0 || strstr(name, "../") || strstr(name, "..\\"))
        return BAD_FILE(err, "it does not lie in the same folder");
    char folder[OS_PATH_BYTES], path[OS_PATH_BYTES];
    os_parent_folder(reader->path, folder);
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= OS_PATH_BYTES)
        return BAD_FILE(err, "its path is too long");
    CLF_TRY(input_store_open(input, path, err));
    return input->file ? CLF_OK : BAD_FILE(err, "it is a folder");
}

bool starts_with(const char *string, const char *start)
{
    return strncmp(string, start, strlen(start)) == 0;
}

float *add_calibration(const tiff_source *source, page_decoder *decoder, size_t *count)
{
    *count = (size_t)1 << decoder->page.bits;
    float *table = arena_allocate(&source->reader->memory, *count, sizeof *table);
    decoder->calibration = table;
    decoder->type = CLF_F32;
    return table;
}
