#include "run.h"

#include <signal.h>

static const int deferred[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t pending;

static void note(int number)
{
    pending = number;
}

/* A signal that the parent process has had ignored stays ignored. */
static void handle_with(void (*handler)(int))
{
    for (size_t i = 0; i < CLF_COUNT(deferred); i++)
        if (signal(deferred[i], handler) == SIG_IGN)
            signal(deferred[i], SIG_IGN);
}

void defer_signals(void)
{
    handle_with(note);
    signal(SIGXFSZ, SIG_IGN); /* the write then fails with a message */
}

void restore_signals(void)
{
    handle_with(SIG_DFL);
    if (pending)
        raise(pending);
}

bool is_interrupted(void *unused)
{
    (void)unused;
    return pending != 0;
}
