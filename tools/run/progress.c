#include "run.h"

#include "common/trial.h"

#include <stdio.h>
#include <unistd.h>

#define QUIET_SECONDS  0.3
#define REDRAW_SECONDS 0.1
#define FULL_BAR       "########################################"

static void draw(void *user, double fraction)
{
    progress_bar *bar = user;
    const double now = now_in_seconds();
    if (now - bar->started < QUIET_SECONDS || now - bar->drawn < REDRAW_SECONDS)
        return;
    bar->drawn = now;
    const double done = ((double)bar->frame + fraction) / (double)bar->frames;
    const int width = (int)sizeof FULL_BAR - 1;
    fprintf(stderr, "\r[%-*.*s] %3.0f%%", width, (int)(done * width), FULL_BAR, 100 * done);
}

clf_run_options progress_begin(progress_bar *bar, int64_t frames)
{
    *bar = (progress_bar){.frames = frames, .started = now_in_seconds()};
    return (clf_run_options){.progress = isatty(STDERR_FILENO) ? draw : NULL, .user = bar};
}

void progress_end(const progress_bar *bar)
{
    if (bar->drawn != 0)
        fputs("\r\033[K", stderr);
}
