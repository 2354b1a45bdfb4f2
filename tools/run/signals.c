/* Ends the program at once on a signal, whatever the device or a codec is doing, and leaves no
 * unfinished file. One thread waits for the signals, which all others block. */
#include "run.h"

#include <pthread.h>
#include <signal.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static clf_writer *const *guarded;
static sigset_t watched;

static void *watch(void *unused)
{
    int number;
    sigwait(&watched, &number);
    pthread_mutex_lock(&lock);
    for (size_t i = 0; guarded && i < MAX_FILES; i++)
        if (guarded[i])
            clf_writer_abandon(guarded[i]);
    signal(number, SIG_DFL); /* a driver may have put a handler there */
    pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
    raise(number);
    return unused;
}

void watch_signals(void)
{
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP};
    sigemptyset(&watched);
    for (size_t i = 0; i < CLF_COUNT(ending); i++) {
        /* One that the parent process has had ignored stays ignored. */
        struct sigaction current;
        if (sigaction(ending[i], NULL, &current) == 0 && current.sa_handler != SIG_IGN)
            sigaddset(&watched, ending[i]);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write then fails with a message */
    pthread_t thread;
    pthread_sigmask(SIG_BLOCK, &watched, NULL);
    if (pthread_create(&thread, NULL, watch, NULL) == 0)
        pthread_detach(thread);
    else
        pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
}

void guard_writers(clf_writer *const *writers)
{
    pthread_mutex_lock(&lock);
    guarded = writers;
    pthread_mutex_unlock(&lock);
}

clf_status close_writers(clf_writer **writers, bool commits, clf_error *err)
{
    clf_status status = CLF_OK;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MAX_FILES; i++) {
        if (commits && writers[i] && !status)
            status = clf_writer_commit(writers[i], err);
        clf_writer_destroy(&writers[i]);
    }
    guarded = NULL;
    pthread_mutex_unlock(&lock);
    return status;
}
