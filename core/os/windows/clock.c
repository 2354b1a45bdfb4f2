/* The system's clocks. */
#include "internal.h"

double os_seconds(void)
{
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

int64_t nanoseconds_since_1970(uint64_t file_time)
{
    /* Windows counts steps of 100 ns from the year 1601. The arithmetic is unsigned, because a file
     * system may report any date at all. */
    const uint64_t steps_until_1970 = UINT64_C(116444736000000000);
    return (int64_t)((file_time - steps_until_1970) * 100);
}

int64_t os_calendar_nanoseconds(void)
{
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return nanoseconds_since_1970((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime);
}
