/* The life of OIDN's filters: they are made, committed, executed and released. */
#include "oidn.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool check_type(call *c, const char *type)
{
    return strcmp(type, "RT") == 0 || strcmp(type, "RTLightmap") == 0 ||
           FAIL(c, OIDN_ERROR_INVALID_ARGUMENT,
                "there is no filter '%s'; there are 'RT' and 'RTLightmap'", type);
}

static oidn_filter *create_filter(call *c, const char *type)
{
    oidn_filter *filter = calloc(1, sizeof *filter);
    if (!filter) {
        check_status(c, OUT_OF_MEMORY(&c->err));
        return NULL;
    }
    atomic_init(&filter->references, 1);
    filter->device = c->device;
    filter->device->references++;
    filter->is_lightmap = strcmp(type, "RTLightmap") == 0;
    filter->quality = OIDN_QUALITY_HIGH;
    filter->most_megabytes = -1;
    filter->scale = NAN;
    return filter;
}

oidn_filter *oidnNewFilter(oidn_device *device, const char *type)
{
    call c;
    oidn_filter *filter = NULL;
    if (begin_device_call(&c, device) && check_committed(&c) && check_name(&c, type) &&
        check_type(&c, type))
        filter = create_filter(&c, type);
    end_call(&c);
    return filter;
}

void oidnRetainFilter(oidn_filter *filter)
{
    if (check_handle(filter, "filter"))
        filter->references++;
}

void oidnReleaseFilter(oidn_filter *filter)
{
    if (!check_handle(filter, "filter") || --filter->references > 0)
        return;
    /* A host may wait for its work in this way alone, and must still hear of a failure. */
    call c;
    begin_filter_call(&c, filter);
    check_status(&c, job_queue_finish(filter->device->queue, &c.err));
    end_call(&c);

    denoiser_release(filter->execution.denoiser);
    for (int role = 0; role < ROLES; role++)
        release_buffer(filter->images[role].buffer);
    release_device(filter->device);
    free(filter);
}

void oidnCommitFilter(oidn_filter *filter)
{
    call c;
    if (begin_filter_call(&c, filter) && !filter->is_committed)
        commit_filter(&c, filter);
    end_call(&c);
}

static bool check_filter_committed(call *c, const oidn_filter *filter)
{
    return filter->is_committed ||
           FAIL(c, OIDN_ERROR_INVALID_OPERATION,
                "the filter must be committed after its images and parameters are set");
}

static clf_status run_execution(const void *arguments, clf_error *err)
{
    return execution_run(arguments, err);
}

static void execute(oidn_filter *filter, bool is_async)
{
    call c;
    if (begin_filter_call(&c, filter) && check_filter_committed(&c, filter))
        run_job(&c, is_async, run_execution, &filter->execution, sizeof filter->execution);
    end_call(&c);
}

void oidnExecuteFilter(oidn_filter *filter)
{
    execute(filter, false);
}

void oidnExecuteFilterAsync(oidn_filter *filter)
{
    execute(filter, true);
}
