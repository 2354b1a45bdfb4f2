/* Reads the tensors that lie in other files than the model's own, and notes those files' versions.
 */
#include "decoder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Where a tensor's bytes lie. */
typedef struct place {
    const char *location;
    uint64_t offset;
    size_t bytes;
} place;

static const char *external_entry(const Onnx__Tensor *proto, const char *key)
{
    for (size_t i = 0; i < proto->n_external_data; i++)
        if (proto->external_data[i]->key && strcmp(proto->external_data[i]->key, key) == 0)
            return proto->external_data[i]->value;
    return NULL;
}

/* Reads an entry that is a count of bytes, and leaves `number` alone if there is none. */
static bool read_count(const Onnx__Tensor *proto, const char *key, uint64_t *number)
{
    const char *text = external_entry(proto, key);
    if (text)
        *number = strtoull(text, NULL, 10);
    return !text || (*text && text[strspn(text, "0123456789")] == 0);
}

/* Returns a number that changes whenever a file does. */
static uint64_t version_of(const char *path)
{
    const uint64_t prime = UINT64_C(0x100000001b3);
    os_file_info info = {0};
    os_describe_path(path, &info);
    return (info.number * prime + info.bytes) * prime + (uint64_t)info.changed;
}

uint64_t data_version(const data_file *files)
{
    uint64_t sum = 0;
    for (; files; files = files->next)
        sum += version_of(files->path);
    return sum;
}

static void note_data_file(decoder *d, const char *path)
{
    if (d->data_files && strcmp(d->data_files->path, path) == 0)
        return;
    data_file *noted = decoder_allocate(d, 1, sizeof *noted);
    if (!noted)
        return;
    *noted = (data_file){decoder_copy(d, path), d->data_files};
    d->data_files = noted;
    d->data_version += version_of(path);
}

/* Returns room for a tensor, or NULL after failing, as when it does not lie within its file. */
static void *allocate_within(decoder *d, const place *at, uint64_t file_bytes)
{
    if (at->offset > file_bytes || at->bytes > file_bytes - at->offset)
        decoder_fail(d, "its weights are in %s, which is too short", make_safe(at->location).text);
    return decoder_allocate(d, at->bytes, 1);
}

static const void *read_from_file(decoder *d, const place *at)
{
    const safe_name name = make_safe(at->location);
    char path[OS_PATH_BYTES];
    const whereabouts found = find_beside(d->path, at->location, path);
    /* The file is described before it is opened, because opening a named pipe would block. */
    os_file_info info = {0};
    if (found == LIES_OUTSIDE)
        decoder_fail(d, "its weights are in %s, which is outside the model's folder", name.text);
    else if (found == IS_MISSING || !os_describe_path(path, &info))
        decoder_fail(d, "its weights are in %s, which must lie beside it: %s", name.text,
                     strerror(errno));
    else if (!info.is_regular)
        decoder_fail(d, "its weights are in %s, which is no regular file", name.text);
    void *data = d->has_failed ? NULL : allocate_within(d, at, info.bytes);
    if (!data)
        return NULL;
    note_data_file(d, path);
    FILE *file = os_open(path, "rb");
    if (!file || !os_seek(file, (int64_t)at->offset, SEEK_SET) ||
        fread(data, 1, at->bytes, file) != at->bytes)
        decoder_fail(d, "%s: %s", name.text,
                     file && feof(file) ? "it was cut short" : strerror(errno));
    if (file)
        fclose(file);
    return data;
}

/* The tensor is copied, because it need not be aligned in its entry. */
static const void *read_from_archive(decoder *d, const place *at)
{
    size_t bytes = 0;
    const char *entry = NULL;
    if (!leads_inward(at->location))
        decoder_fail(d, "its weights are in %s, which is outside the model's folder",
                     make_safe(at->location).text);
    else
        entry = d->archive->read(d->archive->context, at->location, &bytes);
    d->has_failed |= !entry;
    void *data = entry ? allocate_within(d, at, bytes) : NULL;
    return data ? memcpy(data, entry + at->offset, at->bytes) : NULL;
}

const void *read_external(decoder *d, const Onnx__Tensor *proto, size_t bytes)
{
    place at = {external_entry(proto, "location"), 0, bytes};
    uint64_t length = 0; /* A length of 0 says nothing, as ONNX Runtime reads it. */
    if (!at.location || !*at.location || !read_count(proto, "offset", &at.offset) ||
        !read_count(proto, "length", &length) || (length && length != bytes)) {
        decoder_fail(d, "the place of the tensor '%s' is not valid", make_safe(proto->name).text);
        return NULL;
    }
    return d->archive ? read_from_archive(d, &at) : read_from_file(d, &at);
}
