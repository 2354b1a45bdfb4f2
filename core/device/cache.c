/* The disk cache of built programs. Each file holds a header, the whole key, and the driver's
 * binary.
 *
 * The key is compared in full and the binary is checksummed, since drivers may crash on a damaged
 * one. A file is renamed into place, so readers never see half of one.
 */
#include "device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "clfkrn1"

typedef struct entry_header {
    char magic[sizeof MAGIC];
    uint64_t key_bytes, binary_bytes, binary_hash;
} entry_header;

static bool entry_path(char path[static OS_PATH_BYTES], const char *folder, const text *key,
                       const char *suffix)
{
    return snprintf(path, OS_PATH_BYTES, "%s/%016" PRIx64 ".bin%s", folder,
                    hash_bytes(key->chars, key->length), suffix) < OS_PATH_BYTES;
}

static void *read_entry(FILE *file, const text *key, size_t *bytes)
{
    entry_header header;
    os_file_info info;
    if (!os_describe_file(file, &info) || fread(&header, sizeof header, 1, file) != 1 ||
        memcmp(header.magic, MAGIC, sizeof MAGIC) != 0 || header.key_bytes != key->length ||
        info.bytes <= sizeof header + key->length ||
        header.binary_bytes != info.bytes - sizeof header - key->length)
        return NULL;
    *bytes = header.binary_bytes;
    char *data = malloc(*bytes + key->length);
    if (data && fread(data, key->length, 1, file) == 1 &&
        memcmp(data, key->chars, key->length) == 0 && fread(data, *bytes, 1, file) == 1 &&
        hash_bytes(data, *bytes) == header.binary_hash)
        return data;
    free(data);
    return NULL;
}

void *cache_load(const char *folder, const text *key, size_t *bytes)
{
    char path[OS_PATH_BYTES];
    FILE *file = entry_path(path, folder, key, "") ? os_open(path, "rb") : NULL;
    if (!file)
        return NULL;
    void *binary = read_entry(file, key, bytes);
    fclose(file);
    return binary;
}

void cache_store(const char *folder, const text *key, const void *binary, size_t bytes)
{
    char path[OS_PATH_BYTES], temporary[OS_PATH_BYTES];
    if (!entry_path(path, folder, key, "") || !entry_path(temporary, folder, key, ".XXXXXX"))
        return;
    os_make_parent_folders(temporary);
    FILE *file = os_create_unique(temporary);
    if (!file)
        return;
    const entry_header header = {MAGIC, key->length, bytes, hash_bytes(binary, bytes)};
    const bool is_written = fwrite(&header, sizeof header, 1, file) == 1 &&
                            fwrite(key->chars, key->length, 1, file) == 1 &&
                            fwrite(binary, bytes, 1, file) == 1;
    if (fclose(file) || !is_written || !os_rename(temporary, path))
        os_remove(temporary);
}
