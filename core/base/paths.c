/* The user's own files: where they lie, and the folders for them. */
#include "base.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *user_path(const char *requested, const char *variable, const char *base_variable,
                const char *base_in_home, const char *name)
{
    if (!requested)
        requested = secure_getenv(variable);
    if (requested)
        return *requested ? strdup(requested) : NULL;
    const char *base = secure_getenv(base_variable), *home = secure_getenv("HOME");
    text path = {0};
    if (base && base[0] == '/')
        text_format(&path, "%s/%s", base, name);
    else if (home && home[0] == '/')
        text_format(&path, "%s/%s/%s", home, base_in_home, name);
    return path.chars;
}

void make_parent_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}
