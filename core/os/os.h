/* The operating system, as the rest of the project sees it.
 *
 * Every system call is made in this folder, whose headers are implemented twice: in posix/ and in
 * windows/. The folder uses nothing else of the project. A function that fails sets errno. Paths
 * and variables are UTF-8 on Windows.
 */
#ifndef CLF_OS_H
#define CLF_OS_H

#include "file.h"
#include "thread.h"

/* ---- Clocks (clock.c) --------------------------------------------------------------------- */

/* Returns the seconds since an arbitrary moment. This clock never jumps, so it suits durations. */
double os_seconds(void);

/* Returns the calendar time in nanoseconds since 1970, which is the clock that dates files. */
int64_t os_calendar_nanoseconds(void);

/* ---- Memory (memory.c) -------------------------------------------------------------------- */

/* Allocates uninitialised memory that starts on a page boundary, as devices like samples to do.
 * A large block gets huge pages. Returns NULL if out of memory. Free it with os_free_pages. */
void *os_allocate_pages(size_t bytes);
void os_free_pages(void *memory);

/* Returns the size of the machine's main memory in bytes, or 0 if the system does not tell. */
uint64_t os_memory_size(void);

/* ---- The environment (environment.c) ------------------------------------------------------ */

/* Returns a variable's value, or NULL if it is not set. A process with raised privileges always
 * gets NULL, because its user must not choose which plugins it loads. */
const char *os_variable(const char *name);

/* Sets a variable, unless it has a value already. */
void os_default_variable(const char *name, const char *value);

/* Works as strtod does in the C locale, whatever locale the host program has chosen. */
double os_parse_double(const char *string, const char **end);

/* Works as strtof does in the C locale. Parsing a double and converting it would round twice. */
float os_parse_float(const char *string, const char **end);

/* ---- Modules, which are libraries loaded at run time (module.c) --------------------------- */

typedef struct os_module os_module;

/* Loads a module. On failure it returns NULL and points `reason` at a message, which is valid
 * until this thread's next call. */
os_module *os_module_open(const char *path, const char **reason);

/* Returns the address of something that the module exports, or NULL. */
void *os_module_symbol(os_module *module, const char *name);

/* Returns the address of a function in a library that this code is linked with, or NULL if the
 * installed version of that library lacks it. On Windows it always returns NULL. */
void *os_linked_symbol(const char *name);

void os_module_close(os_module *module);

/* Finds the folder of the library or program that this code is linked into, with links resolved.
 * Returns false if the system cannot tell. */
bool os_own_folder(char folder[OS_PATH_BYTES]);

#endif
