/* Removes the unfinished files of all jobs when a signal ends the program.
 *
 * The clean-up runs on a thread of its own. It first waits for the commits that are under way,
 * so that a job replaces either all of its outputs or none of them.
 */
#include "signals.h"

#include "os/process.h"
#include "os/thread.h"

#include <stdlib.h>

static os_mutex lock = OS_MUTEX_INITIALIZER; /* guards the variables below */
static os_condition commit_ended;
static writer_set *guarded; /* the head of a list */
static size_t committing_jobs;
static bool is_terminating;

static void abandon_writers(void)
{
    os_mutex_lock(&lock);
    is_terminating = true;
    while (committing_jobs > 0)
        os_condition_wait(&commit_ended, &lock);
    for (const writer_set *set = guarded; set; set = set->next) {
        for (size_t i = 0; i < MAX_FILES; i++)
            if (set->at[i])
                clf_writer_abandon(set->at[i]);
        for (size_t i = 0; i < set->further_count; i++)
            clf_writer_abandon(set->further[i]);
    }
    /* The lock stays held, so that no job starts to write before the process is gone. */
}

/* After a signal this never returns, so that the thread neither starts a commit nor ends the
 * program with a status of its own. The caller holds the lock. */
static void stop_if_terminating(void)
{
    while (is_terminating)
        os_condition_wait(&commit_ended, &lock);
}

void watch_signals(void)
{
    os_condition_init(&commit_ended);
    os_survive_failed_writes();
    os_on_termination(abandon_writers);
}

void guard_writers(writer_set *writers)
{
    os_mutex_lock(&lock);
    writers->next = guarded;
    guarded = writers;
    os_mutex_unlock(&lock);
}

/* The caller holds the lock. */
static bool make_room(writer_set *writers)
{
    if (writers->further_count < writers->further_capacity)
        return true;
    const size_t capacity = 2 * writers->further_capacity + 1;
    clf_writer **grown =
        (clf_writer **)realloc((void *)writers->further, capacity * sizeof(clf_writer *));
    if (grown) {
        writers->further = grown;
        writers->further_capacity = capacity;
    }
    return grown != NULL;
}

clf_status add_writer(writer_set *writers, clf_writer *added, clf_error *err)
{
    os_mutex_lock(&lock);
    const bool has_room = make_room(writers);
    if (has_room)
        writers->further[writers->further_count++] = added;
    os_mutex_unlock(&lock);
    if (!has_room)
        clf_writer_destroy(&added);
    return has_room ? CLF_OK : OUT_OF_MEMORY(err);
}

/* Takes a set out of the list, if it is there. The caller holds the lock. */
static void stop_guarding(const writer_set *writers)
{
    writer_set **link = &guarded;
    while (*link && *link != writers)
        link = &(*link)->next;
    if (*link)
        *link = writers->next;
}

clf_status close_writers(writer_set *writers, bool commits, clf_error *err)
{
    os_mutex_lock(&lock);
    stop_if_terminating();
    committing_jobs++;
    os_mutex_unlock(&lock);

    /* The lock is not held here, so that a slow commit holds up no other job. */
    clf_status status = CLF_OK;
    /* An output's first file comes last, so that --skip-existing can take it for all the others. */
    for (size_t i = 0; commits && !status && i < writers->further_count; i++)
        status = clf_writer_commit(writers->further[i], err);
    for (size_t i = 0; commits && !status && i < MAX_FILES; i++)
        status = writers->at[i] ? clf_writer_commit(writers->at[i], err) : CLF_OK;

    os_mutex_lock(&lock);
    committing_jobs--;
    os_condition_broadcast(&commit_ended);
    stop_if_terminating();
    for (size_t i = 0; i < MAX_FILES; i++)
        clf_writer_destroy(&writers->at[i]);
    while (writers->further_count > 0)
        clf_writer_destroy(&writers->further[--writers->further_count]);
    free((void *)writers->further);
    stop_guarding(writers);
    os_mutex_unlock(&lock);
    return status;
}
