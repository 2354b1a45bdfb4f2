/* The process's name, terminal, resources and signals, on POSIX. */
#include "os/process.h"

#include "os/thread.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

static const char *started_as = "clfilter";

void os_start_program(int *argc, char ***argv)
{
    if (*argc > 0)
        started_as = (*argv)[0];
}

const char *os_program_name(void)
{
#if HAVE_PROGRAM_INVOCATION_SHORT_NAME
    return program_invocation_short_name;
#else
    return os_base_name(started_as);
#endif
}

bool os_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

void os_print(FILE *stream, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stream, format, args);
    va_end(args);
}

void os_lock_stream(FILE *stream)
{
    flockfile(stream);
}

void os_unlock_stream(FILE *stream)
{
    funlockfile(stream);
}

int os_usable_processor_count(void)
{
#if HAVE_SCHED_GETAFFINITY
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
#else
    return os_processor_count();
#endif
}

uint64_t os_physical_memory(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

/* Every thread blocks these signals, and one thread waits for them. Unlike a signal handler,
 * that thread may call any function. */
static sigset_t termination_signals;
static void (*termination_clean_up)(void);

static void *wait_for_termination(void *unused)
{
    int number;
    sigwait(&termination_signals, &number);
    termination_clean_up();
    /* An OpenCL driver may have installed a handler, which would keep the process alive. */
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &termination_signals, NULL);
    raise(number);
    return unused;
}

void os_on_termination(void (*clean_up)(void))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    termination_clean_up = clean_up;
    sigemptyset(&termination_signals);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction current;
        if (sigaction(numbers[i], NULL, &current) == 0 && current.sa_handler != SIG_IGN)
            sigaddset(&termination_signals, numbers[i]);
    }
    pthread_t thread;
    pthread_sigmask(SIG_BLOCK, &termination_signals, NULL);
    if (pthread_create(&thread, NULL, wait_for_termination, NULL) == 0)
        pthread_detach(thread);
    else
        pthread_sigmask(SIG_UNBLOCK, &termination_signals, NULL);
}

void os_survive_failed_writes(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}
