/* What a command-line program needs to know of its own process: its name, its terminal, its
 * share of the machine, and the signals that end it. The libraries use none of this. */
#ifndef CLF_OS_PROCESS_H
#define CLF_OS_PROCESS_H

#include "file.h"

/* Prepares the process, and must be the first call of `main`. Afterwards the arguments are UTF-8
 * on Windows too, and its console understands terminal codes. Elsewhere the arguments stay as they
 * are. */
void os_start_program(int *argc, char ***argv);

/* Returns the name that the program was started by, without its folder, for use in messages. */
const char *os_program_name(void);

/* Returns whether a stream is connected to a terminal, and not to a file or a pipe. */
bool os_is_terminal(FILE *stream);

/* Works as fprintf does, for text that may hold any letters, as paths do. A console of Windows
 * shows those reliably only if it is given UTF-16. */
#if defined(__MINGW32__) && !defined(__clang__)
__attribute__((format(gnu_printf, 2, 3)))
#else
__attribute__((format(printf, 2, 3)))
#endif
void os_print(FILE *stream, const char *format, ...);

/* Keeps other threads from using a stream until os_unlock_stream, so that several writes stay
 * together. A thread may lock a stream that it has locked already. */
void os_lock_stream(FILE *stream);

/* Undoes one call of os_lock_stream. */
void os_unlock_stream(FILE *stream);

/* Returns the number of processors that this process may run on, which is at least 1. Under
 * taskset or a cluster's scheduler, that is fewer than the machine has. */
int os_usable_processor_count(void);

/* Returns the size of the machine's main memory in bytes. */
uint64_t os_physical_memory(void);

/* Arranges for `clean_up` to run when the process is asked to stop, as by Ctrl-C, `kill` or a
 * closed terminal. When `clean_up` returns, the process ends as it would have without this call.
 *
 * `clean_up` runs on a thread of its own while the other threads go on, so it may take locks.
 * Call this function once, before any other thread starts. A signal that the parent process
 * chose to ignore stays ignored. If no thread can be started, signals end the process without
 * `clean_up`.
 */
void os_on_termination(void (*clean_up)(void));

/* Makes a write to a closed pipe, or past the limit on file sizes, fail with an error. By
 * default such a write ends the process. */
void os_survive_failed_writes(void);

#endif
