/* Failure reports and temporary files for the fuzz targets. */
#include "fuzz.h"

#include <ftw.h>
#include <sys/stat.h>

static char folder[PATH_MAX];

void broken(const char *file, int line, const char *problem)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, problem);
    abort();
}

bool succeeded(clf_status status, const clf_error *err)
{
    if (status) {
        const size_t length = strlen(err->message);
        REQUIRE(err->status == status);
        REQUIRE(length > 0 && strcmp(err->message + length - (length > 1 ? 2 : 1), ": ") != 0);
        REQUIRE_OK(status == CLF_ERROR_MEMORY, err);
    }
    return !status;
}

char *text_of(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    REQUIRE(text);
    return text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/clfilter-fuzz-XXXXXX", parent ? parent : "/tmp");
        REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
    }
    return folder;
}

void scratch_path(char path[static PATH_MAX], const char *name)
{
    REQUIRE(snprintf(path, PATH_MAX, "%s/%s", scratch_folder(), name) < PATH_MAX);
}

void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

void *read_file(const char *path, size_t *size)
{
    struct stat status;
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fstat(fileno(file), &status) == 0);
    *size = (size_t)status.st_size;
    void *data = malloc(*size + 1);
    REQUIRE(data && fread(data, 1, *size, file) == *size && fclose(file) == 0);
    return data;
}
