/* Reads a TZA file, from disk or from memory, and decodes all its tensors to floats.
 *
 * All numbers in the file are little-endian. The header has a magic number, a version and the
 * offset of a table. The table gives each tensor's name, dimensions, layout, type and offset.
 *
 * The header and the whole table are checked before any values are read, so a large file that is
 * wrong or cut short takes no memory for them. A tensor that holds NaN or infinity is only marked,
 * because it does no harm unless a conv layer uses it.
 */
#include "tza.h"

#include "os/file.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* This names the layout of the structs in tza.h for clf_load_file. */
#define DECODED_FORMAT "clfilter.tza.1"

#define TRUNCATED     "the file is truncated"
#define OUT_OF_MEMORY "out of host memory"

enum {
    MAGIC = 0x41d7,
    MAJOR_VERSION = 2,
    MAX_FILE_BYTES = 1 << 30,
    MAX_TENSORS = 1 << 16,
    MAX_DIMENSION = 4096,
    CHUNK_VALUES = 1024, /* Values are read and decoded this many at a time. */
};

/* An open file. Once a read has gone past its end, all later reads give nothing, so that a caller
 * need check only once. Functions that return a `const char *` give what is wrong, or NULL. */
typedef struct reader {
    const clf_stage *stage;
    FILE *stream; /* This is NULL if the file is in memory, at `bytes`. */
    const char *bytes;
    uint64_t size, position;
    bool is_truncated;
} reader;

static bool read_bytes(reader *r, void *to, size_t count)
{
    if (r->is_truncated || count > r->size - r->position)
        r->is_truncated = true;
    else if (r->stream)
        r->is_truncated = fread(to, 1, count, r->stream) < count;
    else
        memcpy(to, r->bytes + r->position, count);
    r->position += count;
    return !r->is_truncated;
}

static void seek(reader *r, uint64_t offset)
{
    r->is_truncated = r->is_truncated || offset > r->size ||
                      (r->stream && fseek(r->stream, (long)offset, SEEK_SET) != 0);
    r->position = offset;
}

static uint64_t little_endian(const unsigned char *field, size_t bytes)
{
    uint64_t number = 0;
    while (bytes--)
        number = number << 8 | field[bytes];
    return number;
}

/* Reads an unsigned number of up to 8 bytes. Past the end of the file it returns 0. */
static uint64_t read_number(reader *r, size_t bytes)
{
    unsigned char field[sizeof(uint64_t)];
    return read_bytes(r, field, bytes) ? little_endian(field, bytes) : 0;
}

/* ---- The header and the table ------------------------------------------------------------- */

/* A checkout made without Git LFS has a short text in place of each weight file. */
static bool is_lfs_pointer(reader *r)
{
    static const char expected[] = "version https://git-lfs";
    char start[sizeof expected];
    if (r->size <= sizeof start)
        return false;
    const bool matches =
        read_bytes(r, start, sizeof start) && memcmp(start, expected, strlen(expected)) == 0;
    seek(r, 0);
    return matches;
}

/* Checks the header, and moves to the table. */
static const char *read_header(reader *r)
{
    if (is_lfs_pointer(r))
        return "it is a Git LFS pointer, not the weights; run: git lfs pull";
    if (read_number(r, 2) != MAGIC)
        return "it is not a TZA file";
    if (read_number(r, 1) != MAJOR_VERSION)
        return "only TZA version 2 can be read";
    read_number(r, 1); /* Any minor version will do. */
    seek(r, read_number(r, 8));
    return NULL;
}

/* Reads one tensor's entry in the table. */
static const char *read_entry(reader *r, tza_tensor *tensor)
{
    tensor->name_bytes = read_number(r, 2);
    char *name = clf_allocate(r->stage, tensor->name_bytes + 1, 1);
    if (!name)
        return OUT_OF_MEMORY;
    read_bytes(r, name, tensor->name_bytes);
    tensor->name = name;

    const size_t rank = read_number(r, 1);
    if (rank != 1 && rank != TZA_MAX_RANK)
        return "a tensor has neither 1 dimension nor 4";
    tensor->rank = (int)rank;
    uint64_t count = 1;
    for (size_t i = 0; i < rank; i++) {
        const uint64_t dimension = read_number(r, 4);
        if (dimension < 1 || dimension > MAX_DIMENSION)
            return "a tensor's dimensions must be from 1 to 4096";
        tensor->dimensions[i] = (int64_t)dimension;
        count *= dimension;
    }
    char layout[TZA_MAX_RANK];
    if (!read_bytes(r, layout, rank) || memcmp(layout, rank == 1 ? "x" : "oihw", rank) != 0)
        return "a tensor's layout is neither x nor oihw";
    const uint64_t type = read_number(r, 1);
    if (type != 'h' && type != 'f')
        return "a tensor is neither half nor float";
    tensor->type = type == 'h' ? CLF_F16 : CLF_F32;

    const uint64_t bytes = count * clf_type_size(tensor->type);
    tensor->begin = read_number(r, 8);
    if (tensor->begin > r->size || bytes > r->size - tensor->begin)
        return TRUNCATED;
    tensor->end = tensor->begin + bytes;
    return NULL;
}

/* ---- The values --------------------------------------------------------------------------- */

/* Reads at most CHUNK_VALUES values from the file's current position. */
static void read_chunk(reader *r, clf_type type, float *values, size_t count)
{
    unsigned char bytes[CHUNK_VALUES * sizeof(float)];
    if (!read_bytes(r, bytes, count * clf_type_size(type)))
        return;
    if (type == CLF_F32) {
        for (size_t i = 0; i < count; i++) {
            const uint32_t bits = (uint32_t)little_endian(bytes + i * sizeof bits, sizeof bits);
            memcpy(&values[i], &bits, sizeof bits);
        }
        return;
    }
    uint16_t halves[CHUNK_VALUES];
    double decoded[CHUNK_VALUES];
    for (size_t i = 0; i < count; i++)
        halves[i] = (uint16_t)little_endian(bytes + i * sizeof *halves, sizeof *halves);
    r->stage->core->to_double(CLF_F16, halves, decoded, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)decoded[i];
}

/* Decodes the file from the start of the first tensor up to the offset `end`, and points each of
 * the tensors into the result. They have one type and alignment, and are sorted by offset. */
static const char *decode_range(reader *r, tza_tensor *const *tensors, size_t tensor_count,
                                uint64_t end)
{
    const clf_type type = tensors[0]->type;
    const uint64_t begin = tensors[0]->begin, value_bytes = clf_type_size(type);
    const size_t count = (end - begin) / value_bytes;
    float *values = clf_allocate(r->stage, count, sizeof *values);
    if (!values)
        return OUT_OF_MEMORY;
    seek(r, begin);
    for (size_t done = 0; done < count; done += CHUNK_VALUES)
        read_chunk(r, type, values + done,
                   count - done < CHUNK_VALUES ? count - done : CHUNK_VALUES);

    /* This is the first value, from the current tensor on, that is not finite. It only moves
     * forward, so each value is tested once. */
    size_t first_bad = 0;
    for (size_t i = 0; i < tensor_count; i++) {
        const size_t first = (tensors[i]->begin - begin) / value_bytes;
        if (first_bad < first)
            first_bad = first;
        while (first_bad < count && isfinite(values[first_bad]))
            first_bad++;
        tensors[i]->values = values + first;
        tensors[i]->is_finite = begin + first_bad * value_bytes >= tensors[i]->end;
    }
    return NULL;
}

/* Two tensors can share decoded values only if this key, which stands for their type and their
 * alignment in the file, is the same. */
static uint64_t sharing_key(const tza_tensor *tensor)
{
    return (uint64_t)tensor->type * sizeof(float) + tensor->begin % clf_type_size(tensor->type);
}

static int by_key_and_offset(const void *left, const void *right)
{
    const tza_tensor *a = *(tza_tensor *const *)left, *b = *(tza_tensor *const *)right;
    if (sharing_key(a) != sharing_key(b))
        return sharing_key(a) < sharing_key(b) ? -1 : 1;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

/* Gives every tensor its values. Tensors that overlap in the file share theirs. Otherwise a small
 * file could list the same bytes thousands of times, and so take any amount of memory. */
static const char *decode_tensors(reader *r, tza_tensor *tensors, size_t count)
{
    tza_tensor **sorted = clf_allocate(r->stage, count, sizeof(tza_tensor *));
    if (!sorted)
        return OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &tensors[i];
    qsort(sorted, count, sizeof(tza_tensor *), by_key_and_offset);

    const char *fault = NULL;
    for (size_t first = 0, next = 0; !fault && first < count; first = next) {
        const uint64_t key = sharing_key(sorted[first]);
        uint64_t end = sorted[first]->end;
        for (; next < count && sharing_key(sorted[next]) == key && sorted[next]->begin < end;
             next++)
            end = sorted[next]->end > end ? sorted[next]->end : end;
        fault = decode_range(r, sorted + first, next - first, end);
    }
    return fault;
}

/* ---- The whole file ----------------------------------------------------------------------- */

static const char *read_contents(reader *r, tza_archive *archive)
{
    const char *fault = read_header(r);
    if (fault)
        return fault;
    const size_t count = read_number(r, 4);
    if (count > MAX_TENSORS)
        return "it has more than 65536 tensors";
    tza_tensor *tensors = clf_allocate(r->stage, count, sizeof *tensors);
    if (!tensors)
        return OUT_OF_MEMORY;
    *archive = (tza_archive){tensors, count};
    for (size_t i = 0; !fault && i < count; i++)
        fault = read_entry(r, &tensors[i]);
    return fault || r->is_truncated ? fault : decode_tensors(r, tensors, count);
}

static const char *read_archive(reader *r, tza_archive *archive)
{
    const char *fault = read_contents(r, archive);
    /* Any other fault would only come from the zeros that are read past the end. */
    return r->is_truncated ? TRUNCATED : fault;
}

static const char *read_file(const clf_stage *stage, const char *path, tza_archive *archive)
{
    /* The file is described before it is opened, because opening a named pipe would block. */
    os_file_info info;
    if (!os_describe_path(path, &info))
        return strerror(errno);
    if (!info.is_regular || info.bytes > MAX_FILE_BYTES)
        return "weights must be a regular file of at most 1 GiB";
    reader r = {stage, os_open(path, "rb"), .size = info.bytes};
    if (!r.stream)
        return strerror(errno);
    const char *fault = read_archive(&r, archive);
    fclose(r.stream);
    return fault;
}

static const void *decode_file(const clf_stage *stage, const char *path)
{
    tza_archive *archive = clf_allocate(stage, 1, sizeof *archive);
    const char *fault = archive ? read_file(stage, path, archive) : OUT_OF_MEMORY;
    if (fault)
        clf_fail(stage, CLF_ERROR_FILE, "%s: %s", path, fault);
    return fault ? NULL : archive;
}

static const void *decode_data(const clf_stage *stage, const char *name, const void *data,
                               size_t bytes)
{
    tza_archive *archive = clf_allocate(stage, 1, sizeof *archive);
    reader r = {stage, .bytes = data, .size = bytes};
    const char *fault = archive ? read_archive(&r, archive) : OUT_OF_MEMORY;
    if (fault)
        clf_fail(stage, CLF_ERROR_FILE, "%s: %s", name, fault);
    return fault ? NULL : archive;
}

const tza_archive *tza_load(clf_stage *stage, const char *path)
{
    return clf_load_file(stage, path, DECODED_FORMAT, decode_file);
}

const tza_archive *tza_load_data(clf_stage *stage, const char *param)
{
    return clf_load_data(stage, param, DECODED_FORMAT, decode_data);
}

const tza_tensor *tza_find(const tza_archive *archive, const char *prefix, const char *suffix)
{
    const size_t prefix_bytes = strlen(prefix), suffix_bytes = strlen(suffix);
    for (size_t i = 0; i < archive->count; i++) {
        const tza_tensor *tensor = &archive->tensors[i];
        if (tensor->name_bytes == prefix_bytes + suffix_bytes &&
            memcmp(tensor->name, prefix, prefix_bytes) == 0 &&
            memcmp(tensor->name + prefix_bytes, suffix, suffix_bytes) == 0)
            return tensor;
    }
    return NULL;
}
