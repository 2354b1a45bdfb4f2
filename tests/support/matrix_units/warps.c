/* The coroutines that warps.h describes. */
#include "warps.h"

#include <string.h>
#include <ucontext.h>

enum { WARP = 32, MAX_ITEMS = 256, STACK_BYTES = 64 << 10, MAX_GATHERED = 64 };
enum { COPY_BYTES = 16, MAX_COPIES = 64 };

typedef struct copy {
    char *to;
    const void *from; /* NULL for zeros */
} copy;

static struct {
    kernel_function *kernel;
    void **arguments;
    const size_t *id;
    size_t items, current;
    ucontext_t caller, contexts[MAX_ITEMS];
    unsigned gathers[MAX_ITEMS];
    /* The first lane hands in its next value before the last one has read the previous values. */
    _Alignas(MAX_GATHERED) char gathered[2][WARP * MAX_GATHERED];
    char *local_memory;
    copy copies[MAX_ITEMS][MAX_COPIES];
    size_t copy_counts[MAX_ITEMS];
    char stacks[MAX_ITEMS][STACK_BYTES];
} group;

static void switch_to(size_t item)
{
    ucontext_t *own = &group.contexts[group.current];
    group.current = item;
    swapcontext(own, &group.contexts[item]);
}

static void run_item(void)
{
    group.kernel(group.arguments);
    group.current++;
}

/* When a work-item ends, the next one goes on, and after the last one the caller does. */
static void prepare_item(size_t item)
{
    ucontext_t *context = &group.contexts[item];
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = group.stacks[item], .ss_size = STACK_BYTES};
    context->uc_link = item + 1 < group.items ? context + 1 : &group.caller;
    makecontext(context, run_item, 0);
}

void run_group(kernel_function *kernel, void **arguments, const size_t id[3], size_t items)
{
    group.kernel = kernel;
    group.arguments = arguments;
    group.id = id;
    group.items = items;
    group.current = 0;
    group.local_memory = NULL;
    for (size_t i = 0; i < items; i++)
        prepare_item(i);
    swapcontext(&group.caller, group.contexts);
}

size_t warps_item(void)
{
    return group.current;
}

size_t warps_group(unsigned dimension)
{
    return group.id[dimension];
}

void warps_barrier(void)
{
    switch_to((group.current + 1) % group.items);
}

const void *warps_gather(const void *own, size_t bytes)
{
    const size_t lane = group.current % WARP;
    char *all = group.gathered[group.gathers[group.current]++ % 2];
    memcpy(all + lane * bytes, own, bytes);
    switch_to(group.current - lane + (lane + 1) % WARP);
    return all;
}

uint32_t shared_address(void *pointer)
{
    if (!group.local_memory)
        group.local_memory = pointer;
    return (uint32_t)((char *)pointer - group.local_memory);
}

uint32_t load_two_halves(uint32_t address)
{
    uint32_t halves;
    memcpy(&halves, group.local_memory + address, sizeof halves);
    return halves;
}

void start_copy(uint32_t to, const void *from, bool is_real)
{
    group.copies[group.current][group.copy_counts[group.current]++] =
        (copy){group.local_memory + to, is_real ? from : NULL};
    memset(group.local_memory + to, UINT8_MAX, COPY_BYTES);
}

void finish_copies(void)
{
    static const char zeros[COPY_BYTES];
    for (size_t *count = &group.copy_counts[group.current]; *count > 0;) {
        const copy *c = &group.copies[group.current][--*count];
        memcpy(c->to, c->from ? c->from : zeros, COPY_BYTES);
    }
    warps_barrier();
}
