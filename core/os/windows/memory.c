/* Memory that starts on a page boundary. Windows gives huge pages only to privileged users. */
#include "internal.h"

#include <malloc.h>

enum { PAGE_BYTES = 4096 };

void *os_allocate_pages(size_t bytes)
{
    return _aligned_malloc(bytes, PAGE_BYTES);
}

void os_free_pages(void *memory)
{
    _aligned_free(memory);
}

uint64_t os_memory_size(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : 0;
}
