/* Standard error, which the threads share: notes, and a progress bar beneath them. */
#include "run.h"

#include "common/trial.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define QUIET_SECONDS  0.3
#define REDRAW_SECONDS 0.1
#define FULL_BAR       "########################################"

_Thread_local note_topic topic;
static bool is_shown; /* under the lock of stderr */

void print_note(void *user, const char *message)
{
    (void)user;
    if (topic.is_muted)
        return;
    flockfile(stderr);
    progress_clear();
    fprintf(stderr, "%s: ", program_invocation_short_name);
    if (topic.file && strncmp(message, topic.file, strlen(topic.file)) != 0)
        fprintf(stderr, "%s: ", topic.file);
    if (topic.frame)
        fprintf(stderr, "frame %" PRId64 ": ", topic.frame);
    fprintf(stderr, "%s\n", message);
    funlockfile(stderr);
}

void progress_show(progress_bar *bar, double done)
{
    const double now = now_in_seconds();
    /* The pace is taken from the first report on, which leaves out the time to start. */
    if (bar->started == 0) {
        bar->started = now;
        bar->done_at_start = done;
    }
    if (now - bar->started < QUIET_SECONDS || now - bar->drawn < REDRAW_SECONDS ||
        done <= bar->done_at_start || !isatty(STDERR_FILENO))
        return;
    bar->drawn = now;
    const int width = (int)sizeof FULL_BAR - 1;
    const double left = ceil((now - bar->started) * (1 - done) / (done - bar->done_at_start));
    flockfile(stderr);
    fprintf(stderr, "\r[%-*.*s] %3.0f%%, %.0f:%02.0f left\033[K", width, (int)(done * width),
            FULL_BAR, floor(100 * done), floor(left / 60), fmod(left, 60));
    is_shown = true;
    funlockfile(stderr);
}

static void draw(void *user, double fraction)
{
    progress_bar *bar = user;
    progress_show(bar, ((double)bar->frame + fraction) / (double)bar->frames);
}

clf_run_options progress_options(progress_bar *bar)
{
    return (clf_run_options){.progress = isatty(STDERR_FILENO) ? draw : NULL, .user = bar};
}

void progress_clear(void)
{
    flockfile(stderr);
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
    funlockfile(stderr);
}
