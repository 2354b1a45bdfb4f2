/* Wildcards and the folders of outputs, on Windows.
 *
 * FindFirstFileW's own wildcards would not do: they work only in a path's last name, lack [...],
 * and also match the short names of MS-DOS, so that *.tif would find a.tiff. */
#include "os/shell.h"

#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* ---- One name against one pattern --------------------------------------------------------- */

/* Returns the next character, which may take two units of UTF-16, and moves past it. */
static uint32_t take_character(const wchar_t **text)
{
    const uint32_t first = *(*text)++;
    return IS_HIGH_SURROGATE(first) && **text ? first << 16 | *(*text)++ : first;
}

/* Tests a character against the set that starts at `set`, just after its "[". Returns the text
 * after the set, or NULL if the set has no end. A "]" in first place is a member. */
static const wchar_t *test_set(const wchar_t *set, uint32_t character, bool *matches)
{
    const bool is_negated = *set == L'!' || *set == L'^';
    bool is_member = false;
    for (const wchar_t *first = set += is_negated; *set && (*set != L']' || set == first);) {
        uint32_t low = take_character(&set), high = low;
        if (set[0] == L'-' && set[1] && set[1] != L']') {
            set++;
            high = take_character(&set);
        }
        is_member |= low <= character && character <= high;
    }
    *matches = is_member != is_negated;
    return *set ? set + 1 : NULL;
}

/* Tests a character against the pattern's next element, which is no "*", and moves past that. */
static bool take_element(const wchar_t **pattern, uint32_t character)
{
    const uint32_t wanted = take_character(pattern);
    bool matches;
    const wchar_t *after_set = wanted == L'[' ? test_set(*pattern, character, &matches) : NULL;
    if (!after_set)
        return wanted == L'?' || wanted == character;
    *pattern = after_set;
    return matches;
}

static bool name_matches(const wchar_t *pattern, const wchar_t *name)
{
    /* As on other systems, wildcards leave out names that start with a dot. */
    if (name[0] == L'.' && pattern[0] != L'.')
        return false;
    /* After a mismatch, the latest "*" takes one more character, and matching resumes there. */
    const wchar_t *after_star = NULL, *resume = NULL;
    while (*name) {
        if (*pattern == L'*') {
            after_star = ++pattern;
            resume = name;
        } else if (!*pattern || !take_element(&pattern, take_character(&name))) {
            if (!after_star)
                return false;
            take_character(&resume);
            pattern = after_star;
            name = resume;
        }
    }
    return pattern[wcsspn(pattern, L"*")] == L'\0';
}

/* ---- Walking the folders ------------------------------------------------------------------ */

typedef struct search {
    os_matches *matches;
    size_t capacity;
    bool is_out_of_memory;
    char path[OS_PATH_BYTES]; /* The part of the pattern that is matched so far expands to this. */
} search;

/* One name of the pattern that has wildcards, while its folder is listed. */
typedef struct wild_name {
    search *search;
    size_t start; /* This is where the name goes in the search's path. */
    wide_text folded;
    const char *rest;
} wild_name;

static void add_match(search *s)
{
    os_matches *matches = s->matches;
    if (matches->count == s->capacity) {
        char **grown = realloc(matches->paths, (2 * s->capacity + 16) * sizeof *grown);
        if (grown) {
            matches->paths = grown;
            s->capacity = 2 * s->capacity + 16;
        }
    }
    char *copy = matches->count < s->capacity ? _strdup(s->path) : NULL;
    if (copy)
        matches->paths[matches->count++] = copy;
    s->is_out_of_memory |= !copy;
}

/* Puts `length` bytes of text at `start` in the path, and returns false if they do not fit. */
static bool put(search *s, size_t start, const char *text, size_t length)
{
    return start + length < OS_PATH_BYTES &&
           snprintf(s->path + start, OS_PATH_BYTES - start, "%.*s", (int)length, text) >= 0;
}

static void expand(search *s, const char *pattern);

static bool follow_if_matching(void *user, const char *name)
{
    const wild_name *wild = user;
    wide_text folded;
    if (fold_case(name, &folded) && name_matches(wild->folded.chars, folded.chars) &&
        put(wild->search, wild->start, name, strlen(name)))
        expand(wild->search, wild->rest);
    return !wild->search->is_out_of_memory;
}

/* Finds the matches that continue the search's path with `pattern`. */
static void expand(search *s, const char *pattern)
{
    const char *name = pattern + strcspn(pattern, "*?[");
    const bool has_wildcard = *name;
    while (has_wildcard && name > pattern && !os_is_separator(name[-1]))
        name--;
    if (!put(s, strlen(s->path), pattern, (size_t)(name - pattern)))
        return;
    const size_t start = strlen(s->path);
    if (!has_wildcard) {
        os_file_info info;
        if (os_describe_path(s->path, &info) &&
            (info.is_folder || !os_is_separator(s->path[start - 1])))
            add_match(s);
        return;
    }
    wild_name wild = {.search = s, .start = start, .rest = name + strcspn(name, "\\/")};
    char text[OS_PATH_BYTES];
    snprintf(text, sizeof text, "%.*s", (int)(wild.rest - name), name);
    /* A folder that cannot be read has no matches. */
    if (fold_case(text, &wild.folded) &&
        !os_list_folder(start ? s->path : ".", follow_if_matching, &wild))
        s->is_out_of_memory |= errno == ENOMEM;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool os_match_paths(const char *pattern, os_matches *matches)
{
    *matches = (os_matches){0};
    search s = {.matches = matches};
    /* The root has no wildcards, although it may hold a "?". */
    const size_t root = os_root_length(pattern);
    if (put(&s, 0, pattern, root))
        expand(&s, pattern + root);
    if (matches->count)
        qsort(matches->paths, matches->count, sizeof *matches->paths, compare_paths);
    return !s.is_out_of_memory;
}

void os_free_matches(os_matches *matches)
{
    for (size_t i = 0; i < matches->count; i++)
        free(matches->paths[i]);
    free(matches->paths);
    *matches = (os_matches){0};
}

/* A backslash separates names here, so "[" is made ordinary as a set of one. No name can hold the
 * other wildcards. */
size_t os_quote_in_pattern(char c, char quoted[OS_QUOTED_BYTES])
{
    return (size_t)snprintf(quoted, OS_QUOTED_BYTES, c == '[' ? "[%c]" : "%c", c);
}

void os_make_output_folders(const char *path)
{
    os_make_parent_folders(path);
}
