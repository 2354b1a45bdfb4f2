/* Finds the fields of a numbered path and fills them in. The path is never a format for printf. */
#include "numbered.h"

#include "os/os.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A field never has more digits than a 64-bit number. */
enum { MAX_DIGITS = 19 };

/* A part of a pattern is a field, or else text of which the first character counts. */
typedef struct part {
    size_t length;
    bool is_field;
    int width;
} part;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool starts_with_name_field(const char *at)
{
    return strncmp(at, NAME_FIELD, strlen(NAME_FIELD)) == 0;
}

/* Reads the part at `at`, which lies in `pattern`. "%20d" is no field, because that is how an
 * address spells " d", and nor is the "%d" of "50%dose". */
static part part_at(const char *pattern, const char *at)
{
    const part plain = {.length = 1};
    if (*at != '%' || at < os_base_name(pattern))
        return plain;
    if (at[1] == '%')
        return (part){.length = strlen("%%")};
    const size_t digits = strspn(at + 1, "0123456789");
    const long width = digits ? strtol(at + 1, NULL, 10) : 0;
    const char *letter = at + 1 + digits;
    if (*letter != 'd' || width > MAX_DIGITS || (digits > 1 && at[1] != '0'))
        return plain;
    const bool is_percentage =
        digits == 0 && at > pattern && is_digit(at[-1]) && isalpha((unsigned char)letter[1]);
    return is_percentage ? plain : (part){(size_t)(letter + 1 - at), true, (int)width};
}

size_t count_number_fields(const char *pattern)
{
    size_t count = 0;
    for (const char *at = pattern; *at; at += part_at(pattern, at).length)
        count += part_at(pattern, at).is_field;
    return count;
}

clf_status check_number_fields(const char *pattern, clf_error *err)
{
    if (count_number_fields(pattern) > MAX_FIELDS)
        return WRONG_COMMAND(err, "%s can have at most two numbers: the frame's and the slice's",
                             pattern);
    /* Side by side, 1 and 10 give the same text as 11 and 0, unless a width tells them apart. */
    bool follows_unpadded = false;
    for (const char *at = pattern; *at;) {
        const bool is_name = starts_with_name_field(at);
        const part found = is_name ? (part){strlen(NAME_FIELD)} : part_at(pattern, at);
        const bool is_unpadded = is_name || (found.is_field && found.width < 2);
        if (follows_unpadded && is_unpadded && count_number_fields(pattern) > 0)
            return WRONG_COMMAND(
                err, "the numbers in %s could run together; write %%04d, or put _ between them",
                pattern);
        if (!is_digit(*at))
            follows_unpadded = is_unpadded;
        at += found.length;
    }
    return CLF_OK;
}

char *numbered_path(const char *pattern, const char *name, const int64_t numbers[MAX_FIELDS])
{
    const size_t name_length = name ? strlen(name) : 0;
    const size_t most_names = strlen(pattern) / strlen(NAME_FIELD);
    const size_t bytes =
        strlen(pattern) + most_names * name_length + (size_t)MAX_FIELDS * MAX_DIGITS + 1;
    char *path = calloc(bytes, 1);
    size_t length = 0, field = 0;
    for (const char *at = pattern; path && *at;) {
        const bool is_name = name && starts_with_name_field(at);
        const part found = is_name ? (part){strlen(NAME_FIELD)} : part_at(pattern, at);
        if (is_name)
            length += (size_t)snprintf(path + length, bytes - length, "%s", name);
        else if (found.is_field && field < MAX_FIELDS)
            length += (size_t)snprintf(path + length, bytes - length, "%0*" PRId64, found.width,
                                       numbers[field++]);
        else
            path[length++] = *at;
        at += found.length;
    }
    return path;
}
