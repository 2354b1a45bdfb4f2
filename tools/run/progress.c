#include "run.h"

#include "common/trial.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define QUIET_SECONDS  0.3
#define REDRAW_SECONDS 0.1
#define FULL_BAR       "########################################"

static bool is_shown;

static void draw(void *user, double fraction)
{
    progress_bar *bar = user;
    const double now = now_in_seconds(),
                 done = ((double)bar->frame + fraction) / (double)bar->frames;
    /* The pace is taken from the first report on, which leaves out the time to start. */
    if (bar->started == 0) {
        bar->started = now;
        bar->done_at_start = done;
    }
    if (now - bar->started < QUIET_SECONDS || now - bar->drawn < REDRAW_SECONDS ||
        done <= bar->done_at_start)
        return;
    bar->drawn = now;
    const int width = (int)sizeof FULL_BAR - 1;
    const double left = ceil((now - bar->started) * (1 - done) / (done - bar->done_at_start));
    fprintf(stderr, "\r[%-*.*s] %3.0f%%, %.0f:%02.0f left\033[K", width, (int)(done * width),
            FULL_BAR, floor(100 * done), floor(left / 60), fmod(left, 60));
    is_shown = true;
}

clf_run_options progress_begin(progress_bar *bar, int64_t frames)
{
    *bar = (progress_bar){.frames = frames};
    return (clf_run_options){.progress = isatty(STDERR_FILENO) ? draw : NULL, .user = bar};
}

void progress_clear(void)
{
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
}
