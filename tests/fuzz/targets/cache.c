/* An entry of the kernel cache, which is either rejected or exactly what was stored. */
#include "fuzz.h"

#include "device/device.h"

#include <inttypes.h>

static char key_chars[] = "kernel void copy() {}";
static const text key = {key_chars, sizeof key_chars - 1};

/* As a whole entry, the input may only load if storing the binary gives the same file. */
static void check_as_entry(const char *path, const uint8_t *data, size_t size)
{
    write_file(path, data, size);
    size_t bytes;
    void *binary = cache_load(scratch_folder(), &key, &bytes);
    if (!binary)
        return;
    REQUIRE(remove(path) == 0);
    cache_store(scratch_folder(), &key, binary, bytes);
    void *entry = read_file(path, &bytes);
    REQUIRE(bytes == size && memcmp(entry, data, size) == 0);
    free(entry);
    free(binary);
}

/* As a binary it comes back, until its first two bytes say which bit of the entry to flip. */
static void check_as_binary(const char *path, const uint8_t *data, size_t size)
{
    cache_store(scratch_folder(), &key, data, size);
    size_t bytes;
    void *binary = cache_load(scratch_folder(), &key, &bytes);
    REQUIRE(binary && bytes == size && memcmp(binary, data, size) == 0);
    free(binary);
    uint8_t *entry = read_file(path, &bytes);
    const size_t bit = (size_t)(data[0] << CHAR_BIT | data[1]);
    entry[bit / CHAR_BIT % bytes] ^= (uint8_t)(1 << bit % CHAR_BIT);
    write_file(path, entry, bytes);
    REQUIRE(!cache_load(scratch_folder(), &key, &bytes));
    free(entry);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char name[32], path[PATH_MAX];
    snprintf(name, sizeof name, "%016" PRIx64 ".bin", hash_bytes(key.chars, key.length));
    scratch_path(path, name);
    check_as_entry(path, data, size);
    if (size > 1)
        check_as_binary(path, data, size);
    return 0;
}
