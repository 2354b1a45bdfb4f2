/* Decides whether a word with a '=' in it is a path. A NAME=FILE that works is never taken for one,
 * unless a file has that very name. */
#include "paths.h"

#include "common/text.h"
#include "numbered.h"
#include "os/os.h"
#include "os/shell.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

bool mentions_image(const char *pipeline, const char *name)
{
    for (const char *at = strchr(pipeline, '@'); at; at = strchr(at, '@')) {
        at += 1 + strspn(at + 1, " \t\r\n");
        size_t same = 0;
        while (name[same] && tolower((unsigned char)at[same]) == tolower((unsigned char)name[same]))
            same++;
        if (!name[same] && !is_name_character(at[same]))
            return true;
    }
    return false;
}

static const char *after_name(const char *word)
{
    return strchr(word, '=') + 1;
}

/* Returns whether some file has this path, or matches it as a pattern. */
static bool finds_a_file(const char *path)
{
    if (os_exists(path) || strcmp(path, "-") == 0)
        return true;
    char *pattern = text_printf("%s", path);
    for (char *field; pattern && (field = strstr(pattern, NAME_FIELD));)
        memset(field, '*', strlen(NAME_FIELD));
    os_matches found = {0};
    const bool finds = pattern && os_match_paths(pattern, &found) && found.count > 0;
    os_free_matches(&found);
    free(pattern);
    return finds;
}

bool is_whole_input_path(const char *word, bool is_name_used)
{
    if (os_exists(word))
        return true;
    const bool value_finds = finds_a_file(after_name(word));
    /* If neither reading finds a file, this chooses the one that the error message names. */
    return finds_a_file(word) ? !is_name_used || !value_finds : !is_name_used && !value_finds;
}

/* Returns the length of the first folder's name in a path, or 0 if the path starts with none. */
static size_t first_folder_length(const char *path)
{
    for (size_t i = 0; path[i]; i++)
        if (os_is_separator(path[i]))
            return i;
    return 0;
}

static bool first_folder_exists(const char *path)
{
    char *folder = text_copy(path, first_folder_length(path));
    const bool exists = folder && *folder && os_exists(folder);
    free(folder);
    return exists;
}

bool is_whole_output_path(const char *word, bool is_name_known, bool has_labels)
{
    const char *value = after_name(word);
    const bool is_in_folder = first_folder_length(value) > 0;
    if (is_name_known)
        return is_in_folder && first_folder_exists(word) && !first_folder_exists(value);
    /* Anything else is more likely a mistyped label, which must not make a file of that name. */
    const bool looks_like_setting =
        isdigit((unsigned char)value[*value == '-']) || *value == '{' || *value == '%';
    const bool is_in_new_folder =
        is_in_folder && !has_labels && *value != '~' && !first_folder_exists(value);
    return looks_like_setting || is_in_new_folder || os_exists(word) ||
           (is_in_folder && first_folder_exists(word));
}
