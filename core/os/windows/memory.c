/* Memory that starts on a page boundary. Windows gives huge pages only to privileged users. */
#include "os/os.h"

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
