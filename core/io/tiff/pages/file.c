/* Opens a TIFF with libtiff, lists its pages, and turns libtiff's errors into our messages. */
#include "io/tiff/pages/pages.h"

#include <stdlib.h>

/* Records libtiff's first error. Returning true stops libtiff from printing it. */
static int note_error(TIFF *handle, void *user, const char *module, const char *format,
                      va_list args)
{
    (void)handle;
    (void)module;
    tiff_file *file = user;
    if (!*file->message)
        vsnprintf(file->message, sizeof file->message, format, args);
    return true;
}

/* Returns whether a warning is one after which libtiff goes on and invents the missing samples. */
static bool means_lost_data(const char *warning)
{
    static const char *const starts[] = {
        "Corrupt JPEG data",
        "Improper JPEG",
        "Incorrect count for \"Strip",
        "Incorrect count for \"Tile",
        "Line length mismatch",
        "Premature E",
        "Premature end",
    };
    for (size_t i = 0; i < CLF_COUNT(starts); i++)
        if (strncmp(warning, starts[i], strlen(starts[i])) == 0)
            /* Extra bytes just before the end marker of a JPEG block leave its samples intact. */
            return !strstr(warning, "extraneous bytes before marker 0xd9");
    return false;
}

/* Records the first warning of lost data, and ignores all other warnings. */
static int note_warning(TIFF *handle, void *user, const char *module, const char *format,
                        va_list args)
{
    (void)handle;
    (void)module;
    tiff_file *file = user;
    char warning[sizeof file->message];
    vsnprintf(warning, sizeof warning, format, args);
    if (!file->has_lost_data && means_lost_data(warning)) {
        memcpy(file->message, warning, sizeof warning);
        file->has_lost_data = true;
    }
    return true;
}

clf_status tiff_failure(const tiff_file *file, clf_error *err)
{
    if (os_is_disk_error(errno))
        return SYSTEM_ERROR(err);
    return *file->message ? BAD_FILE(err, "TIFF error: %s", file->message)
                          : BAD_FILE(err, "the file is damaged");
}

/* With two channels, an LSM file gives the offset of their bit depths, although both would fit in
 * the entry. Counting a third makes libtiff follow the offset, and it ignores the surplus. */
static void repair_lsm_depths(uint8_t *entries, size_t bytes)
{
    static const uint8_t two_depths[] = {
        TAG_BITS & UINT8_MAX, TAG_BITS >> 8, TAG_TYPE_SHORT, 0, 2, 0, 0, 0};
    enum { COUNT_AT = 4, VALUES_AT = 8, ENTRY_BYTES = 12 };
    for (uint8_t *entry = entries; entry + ENTRY_BYTES <= entries + bytes; entry += ENTRY_BYTES) {
        const uint8_t *depths = entry + VALUES_AT;
        if (memcmp(entry, two_depths, sizeof two_depths) == 0 &&
            memcmp(depths, depths + sizeof(uint16_t), sizeof(uint16_t)) != 0)
            entry[COUNT_AT]++;
    }
}

/* libtiff reads through the input's own stream, so that the look-ups of private tags can move the
 * file's position between its calls. */
static tmsize_t read_stream(thandle_t user, void *to, tmsize_t bytes)
{
    const tiff_file *file = user;
    const size_t found = fread(to, 1, (size_t)bytes, file->input->file);
    if (file->is_lsm && file->is_reading_directory)
        repair_lsm_depths(to, found);
    return (tmsize_t)found;
}

static tmsize_t refuse_write(thandle_t user, void *from, tmsize_t bytes)
{
    (void)user, (void)from, (void)bytes;
    return -1;
}

static toff_t seek_stream(thandle_t user, toff_t offset, int origin)
{
    FILE *stream = ((const tiff_file *)user)->input->file;
    if (!os_seek(stream, (int64_t)offset, origin))
        return (toff_t)-1;
    return origin == SEEK_SET ? offset : (toff_t)os_tell(stream);
}

static int leave_open(thandle_t user)
{
    (void)user;
    return 0;
}

static toff_t stream_bytes(thandle_t user)
{
    return (toff_t)((const tiff_file *)user)->input->bytes;
}

clf_status tiff_open(tiff_file *file, const input_store *input, clf_error *err)
{
    file->input = input;
    file->is_lsm = find_tag(first_tag_directory(input->file), TAG_LSM_HEADER).count > 0;
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return OUT_OF_MEMORY(err);
    TIFFOpenOptionsSetErrorHandlerExtR(options, note_error, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, note_warning, file);
    rewind(file->input->file);
    errno = 0;
    /* With "h", libtiff reads only the header. With "m" it does not try to map the file. */
    file->handle = TIFFClientOpenExt("TIFF", "rhm", file, read_stream, refuse_write, seek_stream,
                                     leave_open, stream_bytes, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return file->handle ? CLF_OK : tiff_failure(file, err);
}

/* Has libtiff read the directory at an offset, or the next one if that is 0. */
static bool read_directory(tiff_file *file, uint64_t offset)
{
    file->is_reading_directory = true;
    const bool is_read =
        offset ? TIFFSetSubDirectory(file->handle, offset) : TIFFReadDirectory(file->handle);
    file->is_reading_directory = false;
    return is_read;
}

static clf_status add_current_page(tiff_file *file, clf_error *err)
{
    /* A file with too many pages was refused before the listing, so this one has grown since. */
    if (file->pages.count == MAX_PAGES)
        return BAD_FILE(err, "the file changed while it was being read");
    uint32_t kind = 0;
    TIFFGetField(file->handle, TIFFTAG_SUBFILETYPE, &kind);
    tiff_page page = {.offset = TIFFCurrentDirOffset(file->handle),
                      .format = page_format_of(file),
                      .is_preview = kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)};
    clf_error damage;
    if (page_check_blocks(file, &damage)) {
        page.damage = arena_string(&file->memory, damage.message, strlen(damage.message));
        if (!page.damage)
            return OUT_OF_MEMORY(err);
    }
    return LIST_PUSH(file->pages, page) ? CLF_OK : OUT_OF_MEMORY(err);
}

/* No samples are read with a directory, so libtiff can only have complained of a faulty tag. */
static void forget_complaints(tiff_file *file)
{
    *file->message = '\0';
    file->has_lost_data = false;
}

clf_status tiff_list_pages(tiff_file *file, clf_error *err)
{
    CLF_TRY(tiff_check_directory_count(file->input, err));
    errno = 0;
    if (!read_directory(file, 0))
        return tiff_failure(file, err);
    for (;;) {
        CLF_TRY(add_current_page(file, err));
        forget_complaints(file);
        if (TIFFLastDirectory(file->handle))
            return CLF_OK;
        if (!read_directory(file, 0))
            return BAD_FILE(err, "it is cut short or damaged after page %zu", file->pages.count);
    }
}

clf_status tiff_select_page(tiff_file *file, uint64_t offset, clf_error *err)
{
    errno = 0;
    if (TIFFCurrentDirOffset(file->handle) != offset && !read_directory(file, offset))
        return tiff_failure(file, err);
    forget_complaints(file);
    return CLF_OK;
}

tag_directory tiff_directory(const tiff_file *file, int64_t page)
{
    return tag_directory_at(file->input->file, (int64_t)file->pages.at[page].offset);
}

bool tiff_read_at(const tiff_file *file, int64_t offset, void *to, size_t bytes)
{
    return os_seek(file->input->file, offset, SEEK_SET) &&
           fread(to, 1, bytes, file->input->file) == bytes;
}

void *tiff_load_tag(tiff_file *file, tag found)
{
    if (found.count == 0 || found.count > (file->input->bytes - found.offset) / found.value_bytes)
        return NULL;
    const size_t bytes = (size_t)(found.count * found.value_bytes);
    void *values = arena_allocate(&file->memory, bytes + 1, 1);
    if (!values || !read_tag_bytes(found, values, bytes))
        return NULL;
    const bool is_ratio = found.type == TAG_TYPE_RATIONAL || found.type == TAG_TYPE_SIGNED_RATIONAL;
    const size_t number_bytes = is_ratio ? sizeof(uint32_t) : (size_t)found.value_bytes;
    if (found.directory.is_big_endian != HOST_IS_BIG_ENDIAN)
        swap_bytes(values, bytes / number_bytes, number_bytes);
    return values;
}

void tiff_close(tiff_file *file)
{
    if (file->handle)
        TIFFClose(file->handle);
    free(file->pages.at);
    arena_free(&file->memory);
    *file = (tiff_file){0};
}
