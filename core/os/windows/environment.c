/* What the process inherits from its user: variables and the locale. */
#include "internal.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* Callers keep the values of variables, so each value's UTF-8 stays in this list for good. */
typedef struct known_value {
    struct known_value *next;
    char *text;
} known_value;

/* Takes over `text`, and returns the one lasting copy of it, or NULL if out of memory. */
static const char *keep(char *text)
{
    static os_mutex lock = OS_MUTEX_INITIALIZER;
    static known_value *values;
    os_mutex_lock(&lock);
    known_value *known = values;
    while (known && strcmp(known->text, text) != 0)
        known = known->next;
    if (!known && (known = malloc(sizeof *known))) {
        *known = (known_value){.next = values, .text = text};
        values = known;
    } else {
        free(text);
    }
    os_mutex_unlock(&lock);
    return known ? known->text : NULL;
}

const char *os_variable(const char *name)
{
    enum { MAX_VALUE_CHARS = 32768 };
    wide_text wide_name;
    wchar_t *value = widen(name, &wide_name) ? calloc(MAX_VALUE_CHARS, sizeof *value) : NULL;
    if (!value)
        return NULL;
    /* An empty value and a missing one both have the length 0. */
    SetLastError(ERROR_SUCCESS);
    GetEnvironmentVariableW(wide_name.chars, value, MAX_VALUE_CHARS);
    char *text = GetLastError() == ERROR_ENVVAR_NOT_FOUND ? NULL : narrow_copy(value);
    free(value);
    return text ? keep(text) : NULL;
}

void os_default_variable(const char *name, const char *value)
{
    wide_text wide_name, wide_value;
    if (!os_variable(name) && widen(name, &wide_name) && widen(value, &wide_value))
        _wputenv_s(wide_name.chars, wide_value.chars);
}

/* MinGW's strtod rounds correctly and knows "inf" and "nan", but it has no form that takes a
 * locale. So it gets a copy of the number, with the current locale's decimal sign for the point. */
static double parse_real(const char *string, const char **end, bool is_float)
{
    static const char number_characters[] = "+-._()0123456789abcdefghijklmnopqrstuvwxyz"
                                            "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const size_t blanks = strspn(string, " \t\n\v\f\r");
    const size_t length = blanks + strspn(string + blanks, number_characters);
    *end = string;
    char *copy = calloc(length + 1, 1), *stop;
    if (!copy)
        return 0;
    memcpy(copy, string, length);
    char *point = strchr(copy, '.');
    if (point)
        *point = *localeconv()->decimal_point;
    const double value = is_float ? strtof(copy, &stop) : strtod(copy, &stop);
    *end = string + (stop - copy);
    free(copy);
    return value;
}

double os_parse_double(const char *string, const char **end)
{
    return parse_real(string, end, false);
}

float os_parse_float(const char *string, const char **end)
{
    return (float)parse_real(string, end, true);
}
