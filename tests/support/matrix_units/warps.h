/* Runs a work-group on one thread, with a coroutine for each work-item.
 *
 * The lanes of a warp keep in step, as they do on a GPU. The warps take turns, and each runs on to
 * the next barrier, so a kernel that lacks a barrier gives a wrong result. */
#ifndef WARPS_H
#define WARPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void kernel_function(void **arguments);

/* Runs the work-group number `id`, of `items` work-items. */
void run_group(kernel_function *kernel, void **arguments, const size_t id[3], size_t items);

/* The kernels call the remaining functions, through instructions.cl. */

size_t warps_item(void);
size_t warps_group(unsigned dimension);
void warps_barrier(void);

/* Hands in `bytes`, at most 64, and returns an array of what each lane of the warp has handed in.
 */
const void *warps_gather(const void *own, size_t bytes);

/* Local addresses count from the kernel's only local array, which this must be given first. */
uint32_t shared_address(void *pointer);
uint32_t load_two_halves(uint32_t address);

/* A copy fills its target with NaN when it starts, and arrives only when it is waited for. So the
 * result shows a kernel that reads the target too early, or that still needs its old contents. */
void start_copy(uint32_t to, const void *from, bool is_real);
void finish_copies(void);

#endif
