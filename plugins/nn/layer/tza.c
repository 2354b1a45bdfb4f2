/* TZA, the tensor archive of Open Image Denoise: a header, tensors, and a table of them. */
#include "weights.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { MAGIC = 0x41d7, VERSION = 2, MAX_FILE_BYTES = 1 << 30, MAX_TENSORS = 1 << 16 };

/* Reads little-endian fields. Past the end it gives zeros. */
typedef struct cursor {
    const unsigned char *bytes;
    uint64_t size, at;
    bool overran;
} cursor;

static const unsigned char *take(cursor *c, uint64_t count)
{
    c->overran |= c->at > c->size || count > c->size - c->at;
    if (c->overran)
        return NULL;
    c->at += count;
    return c->bytes + c->at - count;
}

static uint64_t take_number(cursor *c, unsigned bytes)
{
    const unsigned char *field = take(c, bytes);
    uint64_t number = 0;
    while (field && bytes--)
        number = number << 8 | field[bytes];
    return number;
}

/* Returns what is wrong with the entry, or NULL. The caller looks for an overrun. */
static const char *take_entry(cursor *c, tensor_entry *tensor)
{
    tensor->name_bytes = take_number(c, 2);
    tensor->name = take(c, tensor->name_bytes);
    tensor->rank = (int)take_number(c, 1);
    if (tensor->rank != 1 && tensor->rank != 4)
        return "a tensor has neither 1 dimension nor 4";
    uint64_t count = 1;
    for (int i = 0; i < tensor->rank; i++) {
        tensor->dimensions[i] = (int64_t)take_number(c, 4);
        if (tensor->dimensions[i] < 1 || tensor->dimensions[i] > MAX_CHANNELS)
            return "a tensor's dimensions must be from 1 to 4096";
        count *= (uint64_t)tensor->dimensions[i];
    }
    const unsigned char *layout = take(c, (uint64_t)tensor->rank);
    if (!layout || memcmp(layout, tensor->rank == 1 ? "x" : "oihw", (size_t)tensor->rank) != 0)
        return "a tensor's layout is neither x nor oihw";
    const uint64_t type = take_number(c, 1);
    if (type != 'h' && type != 'f')
        return "a tensor is neither half nor float";
    tensor->type = type == 'h' ? CLF_F16 : CLF_F32;
    cursor data = {c->bytes, c->size, take_number(c, 8)};
    tensor->data = take(&data, count * clf_type_size(tensor->type));
    c->overran |= data.overran;
    return NULL;
}

/* Moves on to the table. */
static const char *take_header(cursor *c)
{
    static const char pointer_start[] = "version https://git-lfs";
    if (c->size > sizeof pointer_start && !memcmp(c->bytes, pointer_start, strlen(pointer_start)))
        return "it is a Git LFS pointer, not the weights; run: git lfs pull";
    if (take_number(c, 2) != MAGIC)
        return "it is not a TZA file";
    if (take_number(c, 1) != VERSION)
        return "only TZA version 2 can be read";
    take(c, 1);
    c->at = take_number(c, 8);
    return NULL;
}

static const char *take_table(const clf_stage *stage, cursor *c, weight_file *file)
{
    file->tensor_count = take_number(c, 4);
    if (file->tensor_count > MAX_TENSORS)
        return "it has more than 65536 tensors";
    tensor_entry *tensors = clf_allocate(stage, file->tensor_count, sizeof *tensors);
    file->tensors = tensors;
    const char *fault = tensors ? NULL : "out of host memory";
    for (size_t i = 0; !fault && i < file->tensor_count; i++)
        fault = take_entry(c, &tensors[i]);
    return fault;
}

/* Reads the header first, so that a large file that is wrong or cut short takes no memory. */
static const char *load_stream(const clf_stage *stage, FILE *stream, size_t size, cursor *c)
{
    unsigned char start[32];
    cursor header = {start, fread(start, 1, sizeof start, stream)};
    const char *fault = take_header(&header);
    c->overran = header.overran || (!fault && header.at >= size);
    if (fault || c->overran)
        return fault;
    unsigned char *bytes = clf_allocate(stage, size, 1);
    if (!bytes || fseek(stream, 0, SEEK_SET))
        return strerror(errno);
    *c = (cursor){bytes, fread(bytes, 1, size, stream), header.at};
    return NULL;
}

/* Leaves the cursor at the table. */
static const char *load_bytes(const clf_stage *stage, const char *path, cursor *c)
{
    struct stat status;
    if (stat(path, &status))
        return strerror(errno);
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)
        return "weights must be a regular file of at most 1 GiB";
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return strerror(errno);
    const char *fault = load_stream(stage, stream, (size_t)status.st_size, c);
    fclose(stream);
    return fault;
}

bool tza_read(const clf_stage *stage, weight_file *file)
{
    cursor c = {0};
    const char *fault = load_bytes(stage, file->path, &c);
    if (!fault)
        fault = take_table(stage, &c, file);
    if (c.overran)
        fault = "the file is truncated";
    if (fault)
        clf_fail(stage, CLF_ERROR_FILE, "%s: %s", file->path, fault);
    return !fault;
}

const tensor_entry *tza_find(const weight_file *file, const char *prefix, const char *suffix)
{
    const size_t length = strlen(prefix);
    for (size_t i = 0; i < file->tensor_count; i++) {
        const tensor_entry *tensor = &file->tensors[i];
        if (tensor->name_bytes == length + strlen(suffix) &&
            memcmp(tensor->name, prefix, length) == 0 &&
            memcmp(tensor->name + length, suffix, strlen(suffix)) == 0)
            return tensor;
    }
    return NULL;
}
