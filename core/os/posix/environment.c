/* What the process inherits from its user: variables and the locale. */
#include "os/os.h"

#include <locale.h>
#include <stdlib.h>
#include <unistd.h>
#if HAVE_XLOCALE_H
#include <xlocale.h>
#endif

const char *os_variable(const char *name)
{
#if HAVE_SECURE_GETENV
    return secure_getenv(name);
#else
    return getuid() == geteuid() && getgid() == getegid() ? getenv(name) : NULL;
#endif
}

void os_default_variable(const char *name, const char *value)
{
    setenv(name, value, false);
}

double os_parse_double(const char *string, const char **end)
{
    *end = string;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return 0;
    const double value = strtod_l(string, (char **)end, plain);
    freelocale(plain);
    return value;
}

float os_parse_float(const char *string, const char **end)
{
    *end = string;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return 0;
    const float value = strtof_l(string, (char **)end, plain);
    freelocale(plain);
    return value;
}
