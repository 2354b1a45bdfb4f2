/* Finds a package's description in a folder or a zip, and unpacks a zip's entries into memory. */
#include "source.h"

#include "description.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

enum {
    MAX_ENTRIES = 1 << 16,
    MAX_COMPRESSION = 1100, /* Deflate cannot shrink data by more than this factor. */
};

/* ---- Choosing the description ------------------------------------------------------------- */

/* The best of the names that were seen so far. A lower rank is better, and 0 means none. */
typedef struct choice {
    char name[OS_PATH_BYTES];
    size_t rank;
    bool is_tied;
} choice;

/* A usual name ranks before NAME.usual, and both before a file in a zip's top folder. */
static size_t rank_of(const char *path)
{
    static const char *const usual[] = {"rdf.yaml", "bioimageio.yaml", "model.yaml",
                                        "rdf.yml",  "bioimageio.yml",  "model.yml"};
    const char *slash = strchr(path, '/'), *name = slash ? slash + 1 : path;
    if (strchr(name, '/') || *name == '.' || strlen(path) >= OS_PATH_BYTES)
        return 0;
    for (size_t i = 0; i < CLF_COUNT(usual); i++) {
        const char *end = name + clf_max((int64_t)strlen(name) - (int64_t)strlen(usual[i]), 0);
        if (strcmp(end, usual[i]) == 0 && (end == name || end[-1] == '.'))
            return 1 + i + CLF_COUNT(usual) * ((end > name) + (slash ? 2u : 0u));
    }
    return 0;
}

static bool consider(void *so_far, const char *name)
{
    choice *best = so_far;
    const size_t rank = name ? rank_of(name) : 0;
    if (rank && (!best->rank || rank <= best->rank)) {
        best->is_tied = rank == best->rank;
        best->rank = rank;
        memcpy(best->name, name, strlen(name) + 1);
    }
    return true;
}

static bool check_choice(const clf_stage *stage, const char *path, const choice *best)
{
    if (!best->rank)
        clf_fail(stage, CLF_ERROR_FILE,
                 "%s: it is no bioimage.io package, because it holds no rdf.yaml or "
                 "bioimageio.yaml; give an .onnx file itself",
                 path);
    else if (best->is_tied)
        clf_fail(stage, CLF_ERROR_FILE,
                 "%s: it holds several descriptions; give one of those files, such as %s", path,
                 make_safe(best->name).text);
    return best->rank && !best->is_tied;
}

/* ---- Folders ------------------------------------------------------------------------------ */

bool find_description(const clf_stage *stage, const char *folder, char path[OS_PATH_BYTES])
{
    choice best = {""};
    if (!os_list_folder(folder, consider, &best))
        clf_fail(stage, CLF_ERROR_FILE, "%s: %s", folder, strerror(errno));
    if (!check_choice(stage, folder, &best))
        return false;
    const char *separator = os_is_separator(folder[strlen(folder) - 1]) ? "" : "/";
    if (snprintf(path, OS_PATH_BYTES, "%s%s%s", folder, separator, best.name) < OS_PATH_BYTES)
        return true;
    clf_fail(stage, CLF_ERROR_FILE, "%s: %s", folder, strerror(ENAMETOOLONG));
    return false;
}

/* The file is described before it is opened, because opening a named pipe would block. */
static FILE *open_regular(const clf_stage *stage, const char *path, os_file_info *info)
{
    const bool exists = os_describe_path(path, info);
    FILE *file = exists && info->is_regular ? os_open(path, "rb") : NULL;
    if (!file)
        clf_fail(stage, CLF_ERROR_FILE, "%s: %s", path,
                 exists && !info->is_regular ? "it is no regular file" : strerror(errno));
    return file;
}

const void *decode_description(const clf_stage *stage, const char *path)
{
    os_file_info info;
    FILE *file = open_regular(stage, path, &info);
    if (!file)
        return NULL;
    /* One byte more than the limit is enough for the description to be refused. */
    char *text = malloc(MAX_DESCRIPTION_BYTES + 1);
    const size_t bytes = text ? fread(text, 1, MAX_DESCRIPTION_BYTES + 1, file) : 0;
    const bool is_read = text && !ferror(file);
    if (!is_read)
        clf_fail(stage, CLF_ERROR_FILE, "%s: %s", path, strerror(errno));
    fclose(file);
    const package *pack = is_read ? read_description(stage, path, text, bytes) : NULL;
    free(text);
    return pack;
}

/* ---- Zips --------------------------------------------------------------------------------- */

typedef struct archive {
    const clf_stage *stage;
    const char *path;
    zip_t *zip;
    uint64_t bytes, unpacked_bytes;
    char model[OS_PATH_BYTES]; /* This is the name of the model's entry. */
    /* Most tensors lie in the same entry, so the last one is kept. */
    zip_int64_t kept_index;
    void *kept;
    size_t kept_bytes;
} archive;

/* Returns an entry, which the caller frees, or NULL after failing the stage. */
static void *unpack(archive *a, zip_int64_t index, uint64_t limit, size_t *bytes)
{
    zip_stat_t about = {0};
    zip_stat_index(a->zip, (zip_uint64_t)index, 0, &about);
    const safe_name name = make_safe(about.name);
    limit =
        limit < MAX_MODEL_BYTES - a->unpacked_bytes ? limit : MAX_MODEL_BYTES - a->unpacked_bytes;
    limit = a->bytes < limit / MAX_COMPRESSION ? a->bytes * MAX_COMPRESSION : limit;
    if (about.size >= limit) {
        clf_fail(a->stage, CLF_ERROR_FILE, "%s: %s would unpack to over %llu bytes", a->path,
                 name.text, (unsigned long long)limit - 1);
        return NULL;
    }
    a->unpacked_bytes += about.size;
    *bytes = (size_t)about.size;
    zip_file_t *entry = zip_fopen_index(a->zip, (zip_uint64_t)index, 0);
    char *data = entry ? malloc(*bytes + 1) : NULL;
    /* libzip checks the checksum only when a read reaches past the end. */
    const bool is_read = data && zip_fread(entry, data, *bytes) == (zip_int64_t)*bytes &&
                         zip_fread(entry, data + *bytes, 1) == 0;
    if (!is_read) {
        clf_fail(a->stage, CLF_ERROR_FILE, "%s: %s: %s", a->path, name.text,
                 !entry ? zip_strerror(a->zip)
                 : data ? "it is damaged"
                        : strerror(ENOMEM));
        free(data);
    }
    if (entry)
        zip_fclose(entry);
    return is_read ? data : NULL;
}

/* Returns the index of the entry at `location`, seen from the entry `owner`, or -1. */
static zip_int64_t find_entry(archive *a, const char *owner, const char *location,
                              char name[OS_PATH_BYTES])
{
    const char *slash = strrchr(owner, '/');
    while (strncmp(location, "./", 2) == 0)
        location += 2;
    const int length = snprintf(name, OS_PATH_BYTES, "%.*s%s", slash ? (int)(slash + 1 - owner) : 0,
                                owner, location);
    return length < OS_PATH_BYTES ? zip_name_locate(a->zip, name, 0) : -1;
}

static const void *read_data_entry(void *context, const char *location, size_t *bytes)
{
    archive *a = context;
    char name[OS_PATH_BYTES];
    const zip_int64_t index = find_entry(a, a->model, location, name);
    if (index < 0) {
        clf_fail(a->stage, CLF_ERROR_FILE, "%s: its model's data, %s, is not in the package",
                 a->path, make_safe(location).text);
        return NULL;
    }
    if (!a->kept || index != a->kept_index) {
        free(a->kept);
        a->kept = unpack(a, index, MAX_MODEL_BYTES, &a->kept_bytes);
        a->kept_index = index;
    }
    *bytes = a->kept_bytes;
    return a->kept;
}

static const onnx_model *decode_zipped_model(archive *a, const package *pack,
                                             const char *description)
{
    const zip_int64_t index = find_entry(a, description, pack->weights, a->model);
    if (index < 0) {
        fail_without_weights(a->stage, pack);
        return NULL;
    }
    size_t bytes;
    void *data = unpack(a, index, (uint64_t)MAX_FILE_BYTES + 1, &bytes);
    char shown[2 * OS_PATH_BYTES];
    snprintf(shown, sizeof shown, "%s/%s", a->path, make_safe(a->model).text);
    const model_archive entries = {read_data_entry, a};
    const onnx_model *model = data ? model_decode(a->stage, shown, data, bytes, &entries) : NULL;
    free(data);
    return model;
}

static const package *read_archive(archive *a)
{
    const zip_int64_t count = zip_get_num_entries(a->zip, 0);
    if (count > MAX_ENTRIES) {
        clf_fail(a->stage, CLF_ERROR_FILE, "%s: it has more than %d entries", a->path, MAX_ENTRIES);
        return NULL;
    }
    choice best = {""};
    for (zip_int64_t i = 0; i < count; i++)
        consider(&best, zip_get_name(a->zip, (zip_uint64_t)i, 0));
    if (!check_choice(a->stage, a->path, &best))
        return NULL;
    size_t bytes;
    char *text =
        unpack(a, zip_name_locate(a->zip, best.name, 0), MAX_DESCRIPTION_BYTES + 1, &bytes);
    package *pack = text ? read_description(a->stage, a->path, text, bytes) : NULL;
    free(text);
    if (pack)
        pack->zipped_model = decode_zipped_model(a, pack, best.name);
    return pack && pack->zipped_model ? pack : NULL;
}

const void *decode_zip(const clf_stage *stage, const char *path)
{
    os_file_info info;
    FILE *file = open_regular(stage, path, &info);
    if (!file)
        return NULL;
    zip_error_t error;
    zip_error_init(&error);
    /* The source takes over the file, and the zip takes over the source. */
    zip_source_t *source = zip_source_filep_create(file, 0, -1, &error);
    archive a = {stage, path, source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL,
                 info.bytes};
    const package *pack = a.zip ? read_archive(&a) : NULL;
    if (a.zip) {
        zip_discard(a.zip);
    } else {
        clf_fail(stage, CLF_ERROR_FILE, "%s: it is no zip, or it is damaged or cut short: %s", path,
                 zip_error_strerror(&error));
        if (source)
            zip_source_free(source);
        else
            fclose(file);
    }
    zip_error_fini(&error);
    free(a.kept);
    return pack;
}
