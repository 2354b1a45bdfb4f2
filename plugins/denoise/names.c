/* Compares and searches the names of layers.
 *
 * Names are compared as clf_image_layer does, without regard to case, blanks and underscores.
 */
#include "denoise.h"

#include <stdio.h>
#include <string.h>

const clf_layer anywhere = {0};

/* These are Octane's short names. In another case, as in "diff", they mean something else. */
static const char *const exact_names[] = {"DifF", "GeN"};

/* Copies up to `length` characters of a name in lower case, without blanks and underscores. */
static void simplify(const char *name, size_t length, char simple[NAME_BYTES])
{
    const char *last = simple + NAME_BYTES - 1;
    for (; length-- && *name && simple < last; name++)
        if (*name != ' ' && *name != '_')
            *simple++ = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
    *simple = '\0';
}

/* Reads the pattern once, and keeps for each length whether the part that has been read matches
 * that many of the name's first characters. A match may also start after any dot. */
static bool simple_name_matches(const char *name, const char *pattern, bool crosses_dots)
{
    const size_t length = strlen(name);
    bool matches[NAME_BYTES];
    for (size_t i = 0; i <= length; i++)
        matches[i] = i == 0 || name[i - 1] == '.';
    for (; *pattern; pattern++) {
        if (*pattern == '*') {
            for (size_t i = 0; i < length; i++)
                matches[i + 1] |= matches[i] && (crosses_dots || name[i] != '.');
            continue;
        }
        for (size_t i = length; i-- > 0;)
            matches[i + 1] = matches[i] && (*pattern == '?' ? crosses_dots || name[i] != '.'
                                                            : *pattern == name[i]);
        matches[0] = false;
    }
    return matches[length];
}

bool name_matches(const char *name, const char *pattern, bool crosses_dots)
{
    char simple_name[NAME_BYTES] = "", simple_pattern[NAME_BYTES] = "";
    simplify(name, SIZE_MAX, simple_name);
    simplify(pattern, SIZE_MAX, simple_pattern);
    return simple_name_matches(simple_name, simple_pattern, crosses_dots);
}

/* Copies the first item of a list that is split by `|`, and moves the list past it. */
static bool next_pass(const char **list, char pass[NAME_BYTES])
{
    const size_t length = strcspn(*list, "|");
    snprintf(pass, NAME_BYTES, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == '|');
    return length > 0;
}

static bool is_spelled_rightly(const char *pass, const char *name)
{
    for (size_t i = 0; i < CLF_COUNT(exact_names); i++)
        if (strcmp(pass, exact_names[i]) == 0)
            return strstr(name, pass) != NULL;
    return true;
}

size_t length_without_view(const char *name)
{
    const char *dot = strrchr(name, '.');
    const bool ends_in_view =
        dot && (name_matches(dot, "left", false) || name_matches(dot, "right", false) ||
                name_matches(dot, "main", false));
    return ends_in_view ? (size_t)(dot - name) : strlen(name);
}

bool is_pass_called(const char *name, const char *patterns)
{
    char simple_name[NAME_BYTES], pass[NAME_BYTES];
    simplify(name, length_without_view(name), simple_name);
    while (next_pass(&patterns, pass))
        if (name_matches(simple_name, pass, false) && is_spelled_rightly(pass, name))
            return true;
    return false;
}

static size_t count_dots(const char *name)
{
    size_t dots = 0;
    for (; *name; name++)
        dots += *name == '.';
    return dots;
}

/* Finds the layer whose whole name is `pass` between the first `before` characters of `name` and
 * the text `after`. */
static bool find_between(const clf_stage *stage, int port, const char *name, size_t before,
                         const char *pass, const char *after, clf_layer *found)
{
    char wanted[2 * NAME_BYTES];
    snprintf(wanted, sizeof wanted, "%.*s%s%s", (int)before, name, pass, after);
    return !strchr(wanted, '|') && clf_input_layer(stage, port, wanted, &anywhere, found) &&
           count_dots(found->name) == count_dots(wanted);
}

/* Finds a pass that belongs with the colour. It is normally in the same view layer. Where the name
 * of a view or a part comes last, as in "View.Combined.left", an earlier part of the name differs
 * instead. A pass that is in no view layer serves any. */
static bool find_pass(const clf_stage *stage, int port, const char *pass, const clf_layer *color,
                      clf_layer *found)
{
    if (clf_input_layer(stage, port, pass, color, found))
        return true;
    const char *name = color->name;
    for (const char *part = name, *dot; (dot = strchr(part, '.')); part = dot + 1)
        if (find_between(stage, port, name, (size_t)(part - name), pass, dot, found))
            return true;
    return find_between(stage, port, "", 0, pass, "", found);
}

bool find_any(const clf_stage *stage, int port, const char *passes, const clf_layer *color,
              clf_layer *found)
{
    for (char pass[NAME_BYTES]; next_pass(&passes, pass);)
        if (find_pass(stage, port, pass, color, found) && is_spelled_rightly(pass, found->name))
            return true;
    return false;
}
