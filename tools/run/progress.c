/* Prints notes and draws the progress bar. The lock of standard error keeps the threads' output
 * apart. */
#include "progress.h"

#include "os/os.h"
#include "os/process.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* The bar first shows after QUIET_SECONDS, and is redrawn at most every REDRAW_SECONDS. */
#define QUIET_SECONDS  0.3
#define REDRAW_SECONDS 0.1
#define FULL_BAR       "########################################"
/* This terminal code erases the line from the cursor on. */
#define ERASE_TO_END "\033[K"

_Thread_local note_topic topic;
/* This is set while a bar is on the screen. The lock of stderr guards it. */
static bool is_shown;

void print_note(void *user, const char *message)
{
    (void)user;
    if (topic.is_muted)
        return;
    os_lock_stream(stderr);
    progress_clear();
    fprintf(stderr, "%s: ", os_program_name());
    if (topic.file && strncmp(message, topic.file, strlen(topic.file)) != 0)
        os_print(stderr, "%s: ", topic.file);
    if (topic.frame)
        fprintf(stderr, "frame %" PRId64 ": ", topic.frame);
    os_print(stderr, "%s\n", message);
    os_unlock_stream(stderr);
}

void progress_show(progress_bar *bar, double done)
{
    const double now = os_seconds();
    /* The speed is measured from the first report on, which leaves out the start-up time. */
    if (bar->first_report_time == 0) {
        bar->first_report_time = now;
        bar->first_report_done = done;
    }
    if (now - bar->first_report_time < QUIET_SECONDS ||
        now - bar->last_draw_time < REDRAW_SECONDS || done <= bar->first_report_done ||
        !os_is_terminal(stderr))
        return;
    bar->last_draw_time = now;
    const int width = (int)sizeof FULL_BAR - 1;
    const double left =
        ceil((now - bar->first_report_time) * (1 - done) / (done - bar->first_report_done));
    os_lock_stream(stderr);
    fprintf(stderr, "\r[%-*.*s] %3.0f%%, %.0f:%02.0f left" ERASE_TO_END, width, (int)(done * width),
            FULL_BAR, floor(100 * done), floor(left / 60), fmod(left, 60));
    is_shown = true;
    os_unlock_stream(stderr);
}

static void show_frame_progress(void *user, double fraction)
{
    progress_bar *bar = user;
    progress_show(bar, ((double)bar->frame + fraction) / (double)bar->frames);
}

clf_run_options progress_options(progress_bar *bar)
{
    return (clf_run_options){.progress = os_is_terminal(stderr) ? show_frame_progress : NULL,
                             .user = bar};
}

void progress_clear(void)
{
    os_lock_stream(stderr);
    if (is_shown)
        fputs("\r" ERASE_TO_END, stderr);
    is_shown = false;
    os_unlock_stream(stderr);
}
