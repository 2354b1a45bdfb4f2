/* Times a plan for --profile, kernel by kernel, and for --repeat, as a whole. */
#include "measure.h"

#include "common/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_PROFILE_ROWS = 256 };

typedef struct profile_row {
    char stage[MAX_NAME_BYTES], kernel[MAX_NAME_BYTES];
    int64_t calls;
    double seconds;
} profile_row;

typedef struct profile {
    profile_row rows[MAX_PROFILE_ROWS];
    size_t count;
    bool merges; /* Launches of equal names share a row, because each tile repeats them. */
} profile;

static bool is_row_of(const profile_row *row, const char *stage, const char *kernel)
{
    return strcmp(row->stage, stage) == 0 && strcmp(row->kernel, kernel) == 0;
}

/* The library calls this with the time of each launch and transfer. When the table is full, its
 * last row takes the rest. */
static void add_to_profile(void *user, const char *stage, const char *kernel, double seconds)
{
    profile *p = user;
    profile_row *row = p->rows, *end = p->rows + p->count;
    while (row < end && !(p->merges && is_row_of(row, stage, kernel)))
        row++;
    if (row == p->rows + MAX_PROFILE_ROWS) {
        row--;
        stage = kernel = "(the rest)";
    } else if (row == end) {
        p->count++;
    }
    snprintf(row->stage, sizeof row->stage, "%s", stage);
    snprintf(row->kernel, sizeof row->kernel, "%s", kernel);
    row->calls++;
    row->seconds += seconds;
}

static clf_status report_profile(clf_plan *plan, images in, images out, const char *device,
                                 clf_error *err)
{
    profile p = {.merges = clf_plan_statistics(plan)->tiles > 1};
    const clf_run_options options = {.profile = add_to_profile, .user = &p};
    CLF_TRY(clf_plan_run(plan, in.at, in.count, out.at, out.count, &options, err));
    fprintf(stderr, "%-16s %-33s %7s %11s\n", "stage", "kernel", "calls", "ms");
    double total = 0;
    for (const profile_row *row = p.rows; row < p.rows + p.count; row++) {
        fprintf(stderr, "%-16s %-33s %7" PRId64 " %11.4f\n", row->stage, row->kernel, row->calls,
                row->seconds * 1e3);
        total += row->seconds;
    }
    fprintf(stderr, "%-58s %11.4f ms on %s\n", "total", total * 1e3, device);
    const clf_plan_stats *stats = clf_plan_statistics(plan);
    fprintf(stderr, "%-50s %7" PRIu64 " %11.4f ms\n", "launches, and the longest", stats->launches,
            stats->longest_launch * 1e3);
    return CLF_OK;
}

/* Prints the median time of `runs` runs. `on_host` has `count` images, of which the first
 * `inputs` are the inputs. They are made resident, unless the plan needs several tiles. */
static clf_status report_median(clf_context *ctx, clf_plan *plan, const clf_image *const *on_host,
                                size_t inputs, size_t count, int64_t runs,
                                const clf_device_info *device, clf_error *err)
{
    const bool fits = clf_plan_statistics(plan)->tiles == 1;
    clf_image resident[2 * MAX_FILES] = {0};
    const clf_image *all[2 * MAX_FILES];
    clf_status status = CLF_OK;
    for (size_t i = 0; !status && i < count; i++) {
        all[i] = fits ? &resident[i] : on_host[i];
        if (fits)
            status = resident_copy(ctx, on_host[i], i < inputs, &resident[i], err);
    }
    double seconds = 0;
    if (!status)
        status = time_plan(plan, (images){all, inputs}, (images){all + inputs, count - inputs},
                           (size_t)runs, INFINITY, &seconds, err);
    if (!status)
        fprintf(stderr, "median %.4f ms of %" PRId64 " runs, %s, on %s\n", seconds * 1e3, runs,
                fits ? "resident" : "tiled, with any transfers", device->name);
    for (size_t i = 0; i < count; i++)
        clf_buffer_destroy(&resident[i].buffer);
    return status;
}

clf_status measure(clf_context *ctx, const command *cmd, clf_plan *plan, const clf_image *inputs,
                   const clf_image *outputs, clf_error *err)
{
    const clf_device_info *device;
    CLF_TRY(clf_context_device(ctx, &device, err));
    const clf_image *all[2 * MAX_FILES];
    const size_t input_count = cmd->files.inputs.count;
    size_t count = 0;
    for (; count < input_count || clf_plan_output(plan, count - input_count); count++)
        all[count] = count < input_count ? &inputs[count] : &outputs[count - input_count];
    if (cmd->profile)
        CLF_TRY(report_profile(plan, (images){all, input_count},
                               (images){all + input_count, count - input_count}, device->name,
                               err));
    return cmd->repeats
               ? report_median(ctx, plan, all, input_count, count, cmd->repeats, device, err)
               : CLF_OK;
}
