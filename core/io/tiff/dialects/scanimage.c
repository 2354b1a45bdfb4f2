/* ScanImage's files, whose settings are lines such as "SI.hChannels.channelSave = [1;2]". Since
 * 2016 they follow the header and are repeated in the Software tag. Before that they were in the
 * description, under other names.
 *
 * The pages run through the saved channels, then the frames at one slice, then the slices, and then
 * the volumes.
 */
#include "io/tiff/dialects/dialects.h"

#include <math.h>

enum { FIELD = 4, MAGIC_AT = 16, SETTINGS_BYTES_AT = 24, SETTINGS_AT = 32, MAGIC = 0x07030301 };

static bool has_header(const tiff_source *source)
{
    return source->file && source->tags.is_bigtiff &&
           source_number(source, MAGIC_AT, FIELD) == MAGIC;
}

static bool recognises(const tiff_source *source)
{
    return starts_with(source->software, "SI.") || starts_with(source->description, "state.") ||
           strstr(source->description, "scanimage.SI") || has_header(source);
}

/* Returns where the value starts of the first setting whose name ends in one of `names`, which is a
 * list such as "a|b". Returns NULL if there is none. */
static const char *find_setting(const char *settings, const char *names)
{
    const char *name;
    for (size_t length; next_item(&names, '|', &name, &length);) {
        for (const char *at = settings; (at = strpbrk(at, ".\""));) {
            if (strncmp(++at, name, length) != 0)
                continue;
            /* Recent versions can write JSON instead. */
            const char *sign = at + length + strspn(at + length, " \"");
            if (*sign == '=' || *sign == ':')
                return sign + 1 + strspn(sign + 1, " ");
        }
    }
    return NULL;
}

static double real_setting(const char *settings, const char *names)
{
    const char *value = find_setting(settings, names), *end;
    return value ? os_parse_double(value, &end) : 0;
}

/* Returns a count, or 0 if it is missing or endless. */
static int64_t count_setting(const char *settings, const char *names)
{
    const double count = real_setting(settings, names);
    return count >= 1 && count <= MAX_PAGES ? (int64_t)count : 0;
}

static bool is_setting(const char *settings, const char *names, bool truth)
{
    const char *value = find_setting(settings, names);
    return value && (starts_with(value, truth ? "true" : "false") || *value == (truth ? '1' : '0'));
}

/* Returns the number of saved channels, or 0 if the settings do not say. */
static int64_t count_channels(const char *settings)
{
    const char *at = find_setting(settings, "channelSave|channelsSave");
    if (!at)
        return count_setting(settings, "numberOfChannelsSave");
    if (*at != '[')
        return 1;
    int64_t count = 0;
    for (at++; *at && *at != ']'; at++)
        count += *at >= '0' && *at <= '9' && (at[-1] < '0' || at[-1] > '9');
    return count;
}

/* Adds the dimensions before the channels, for `images` pages of each channel. */
static void add_frames_and_slices(const char *settings, int64_t images, tiff_series *series)
{
    const int64_t averaged =
        clf_max(count_setting(settings, "logAverageFactor|loggingFrameAveragingFactor"), 1);
    int64_t frames =
        count_setting(settings, "framesPerSlice|acqNumFrames|numberOfFrames") / averaged;
    int64_t slices =
        count_setting(settings, "actualNumSlices|numSlices|stackNumSlices|numberOfZSlices");
    const bool is_fast = is_setting(settings, "hFastZ.enable|fastZEnable", true);
    if (is_setting(settings, "hStackManager.enable", false))
        slices = 1;
    else if (is_fast && !find_setting(settings, "hStackManager.enable"))
        frames = 1;
    if (slices == 0)
        slices = frames > 0 && images % frames == 0 ? images / frames : 1;
    if (slices == 1) {
        stack_add(&series->stack, AXIS_T, images);
        return;
    }
    frames = clf_max(frames, 1);
    const int64_t with_flyback =
        count_setting(settings, "numFramesPerVolumeWithFlyback|numFramesPerVolume");
    const bool has_flyback = is_fast && with_flyback > slices * frames;
    if (has_flyback || images % (slices * frames) != 0) {
        series->problem = has_flyback ? "ScanImage volumes have flyback frames between them"
                                      : "ScanImage settings do not account for its pages";
        stack_add(&series->stack, NO_AXIS, images);
        return;
    }
    stack_add(&series->stack, AXIS_T, images / (slices * frames));
    stack_add(&series->stack, AXIS_Z, slices);
    stack_add(&series->stack, AXIS_T, frames);
}

static clf_status list(tiff_source *source, clf_error *err)
{
    const char *settings =
        has_header(source)
            ? source_text(source, SETTINGS_AT, source_number(source, SETTINGS_BYTES_AT, FIELD))
        : starts_with(source->software, "SI.") ? source->software
                                               : source->description;
    tiff_series *series;
    CLF_TRY(source_add_all_pages(source, &series, err));
    tiff_stack *stack = &series->stack;
    const int64_t pages = source_page_count(source), channels = count_channels(settings);
    if (channels == 0 || pages % channels != 0) {
        if (pages > 1)
            series->problem = "ScanImage settings do not account for its pages";
        stack_add(stack, NO_AXIS, pages);
        return CLF_OK;
    }
    add_frames_and_slices(settings, pages / channels, series);
    stack_add(stack, AXIS_C, channels);
    if (stack_extent(stack, AXIS_Z) > 1) {
        stack_set_spacing(stack, CLF_Z,
                          real_setting(settings, "actualStackZStepSize|stackZStepSize|zStepSize"),
                          "um");
        if (stack->dimensions[0].axis == AXIS_T &&
            stack->dimensions[0].extent == stack_extent(stack, AXIS_T))
            stack->frame_seconds = 1 / real_setting(settings, "scanVolumeRate");
    } else {
        stack->frame_seconds = fmax(real_setting(settings, "logAverageFactor"), 1) /
                               real_setting(settings, "scanFrameRate|frameRate");
    }
    return CLF_OK;
}

static clf_status take_metadata(const tiff_source *source, const chosen_image *image,
                                clf_error *err)
{
    (void)image;
    return reader_leaves_behind(source->reader, "ScanImage's settings", err);
}

const tiff_dialect scanimage_dialect = {.recognises = recognises,
                                        .list = list,
                                        .take_metadata = take_metadata,
                                        .holds_measurements = true,
                                        .owns_description = true};
