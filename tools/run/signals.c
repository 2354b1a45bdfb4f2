/* Ends the program at once on a signal, whatever the device or a codec is doing, and leaves no
 * unfinished file. One thread waits for the signals, which all others block. */
#include "run.h"

#include <pthread.h>
#include <signal.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Shared by the jobs, so that a signal does not come between the commits of one. */
static pthread_rwlock_t committing = PTHREAD_RWLOCK_INITIALIZER;
static writer_set *guarded;
static sigset_t watched;

static void *watch(void *unused)
{
    int number;
    sigwait(&watched, &number);
    pthread_mutex_lock(&lock);
    pthread_rwlock_wrlock(&committing);
    for (const writer_set *set = guarded; set; set = set->next)
        for (size_t i = 0; i < MAX_FILES; i++)
            if (set->at[i])
                clf_writer_abandon(set->at[i]);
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
    signal(SIGXFSZ, SIG_IGN); /* with these two, the write fails with a message */
    signal(SIGPIPE, SIG_IGN);
    pthread_t thread;
    pthread_sigmask(SIG_BLOCK, &watched, NULL);
    if (pthread_create(&thread, NULL, watch, NULL) == 0)
        pthread_detach(thread);
    else
        pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
}

void guard_writers(writer_set *writers)
{
    pthread_mutex_lock(&lock);
    writers->next = guarded;
    guarded = writers;
    pthread_mutex_unlock(&lock);
}

/* Commits go on outside the lock, so that a slow one holds up no other job. */
clf_status close_writers(writer_set *writers, bool commits, clf_error *err)
{
    clf_status status = CLF_OK;
    pthread_rwlock_rdlock(&committing);
    for (size_t i = 0; commits && !status && i < MAX_FILES; i++)
        status = writers->at[i] ? clf_writer_commit(writers->at[i], err) : CLF_OK;
    pthread_rwlock_unlock(&committing);
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MAX_FILES; i++)
        clf_writer_destroy(&writers->at[i]);
    writer_set **link = &guarded;
    while (*link && *link != writers)
        link = &(*link)->next;
    if (*link)
        *link = writers->next;
    pthread_mutex_unlock(&lock);
    return status;
}
