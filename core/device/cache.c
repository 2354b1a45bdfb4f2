/* Built programs on disk, one file each: a header, the whole key, then the driver's binary.
 *
 * The key is compared in full and the binary is checksummed, since drivers may crash on a damaged
 * one. A file is renamed into place, so readers never see half of one.
 */
#include "device.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "clfkrn1"

typedef struct entry_header {
    char magic[sizeof MAGIC];
    uint64_t key_bytes, binary_bytes, binary_hash;
} entry_header;

char *cache_choose_folder(const char *requested)
{
    return user_path(requested, "CLFILTER_CACHE", "XDG_CACHE_HOME", ".cache", "clfilter");
}

static bool entry_path(char path[static PATH_MAX], const char *folder, const text *key,
                       const char *suffix)
{
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".bin%s", folder,
                    hash_bytes(key->chars, key->length), suffix) < PATH_MAX;
}

static void *read_entry(FILE *file, const text *key, size_t *bytes)
{
    entry_header header;
    struct stat status;
    if (fstat(fileno(file), &status) || fread(&header, sizeof header, 1, file) != 1 ||
        memcmp(header.magic, MAGIC, sizeof MAGIC) != 0 || header.key_bytes != key->length ||
        (uint64_t)status.st_size <= sizeof header + key->length ||
        header.binary_bytes != (uint64_t)status.st_size - sizeof header - key->length)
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
    char path[PATH_MAX];
    FILE *file = entry_path(path, folder, key, "") ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    void *binary = read_entry(file, key, bytes);
    fclose(file);
    return binary;
}

void cache_store(const char *folder, const text *key, const void *binary, size_t bytes)
{
    char path[PATH_MAX], draft[PATH_MAX];
    if (!entry_path(path, folder, key, "") || !entry_path(draft, folder, key, ".XXXXXX"))
        return;
    make_parent_folders(draft);
    const int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return;
    const entry_header header = {MAGIC, key->length, bytes, hash_bytes(binary, bytes)};
    const bool written = write(file, &header, sizeof header) == (ssize_t)sizeof header &&
                         write(file, key->chars, key->length) == (ssize_t)key->length &&
                         write(file, binary, bytes) == (ssize_t)bytes;
    if (close(file) || !written || rename(draft, path))
        unlink(draft);
}
