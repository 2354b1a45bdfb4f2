/* Memory that starts on a page boundary. */
#include "os/os.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

void *os_allocate_pages(size_t bytes)
{
    const bool is_large = bytes >= (size_t)2 * HUGE_PAGE_BYTES;
    void *memory = NULL;
    if (posix_memalign(&memory, is_large ? HUGE_PAGE_BYTES : PAGE_BYTES, bytes))
        return NULL;
#if HAVE_MADV_HUGEPAGE
    /* A filter walks many rows at once, which exhausts the TLB with small pages. */
    if (is_large)
        madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void os_free_pages(void *memory)
{
    free(memory);
}

uint64_t os_memory_size(void)
{
    const long pages = sysconf(_SC_PHYS_PAGES), page_bytes = sysconf(_SC_PAGESIZE);
    return pages > 0 && page_bytes > 0 ? (uint64_t)pages * (uint64_t)page_bytes : 0;
}
