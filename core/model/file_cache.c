/* Keeps the files that plugins have decoded, so that a context reads a network's weights once.
 *
 * A file stays in memory while a model uses it. It also stays afterwards, because a host may make a
 * new plan for each image, until the file changes on disk or the unused files take too much room.
 *
 * Data from the host's memory is kept in the same way, but is recognised by its bytes.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* Unused files may take this much memory, or more if the one that was used last is larger. */
#define MAX_UNUSED_BYTES ((size_t)256 << 20)

#define MILLISECOND INT64_C(1000000) /* in nanoseconds */
#define SECOND      (1000 * MILLISECOND)

struct cached_file {
    file_cache *cache; /* This never changes, so it may be read without the cache's lock. */
    cached_file *older;
    const char *name, *format;
    shared_data *data;    /* These are its bytes, if they came from the host's memory. Else NULL. */
    os_file_info version; /* This is what the system said of the file just before it was read. */
    bool is_reusable;     /* If not, the file only waits for its last user to go. */
    size_t users;
    arena memory;
    const void *contents;
};

void file_cache_init(file_cache *cache)
{
    os_mutex_init(&cache->lock);
    cache->newest = NULL;
}

/* Takes the file that `*link` points to out of the list, and frees it. */
static void remove_file(cached_file **link)
{
    cached_file *file = *link;
    *link = file->older;
    shared_data_release(file->data);
    arena_free(&file->memory);
    free(file);
}

void file_cache_free(file_cache *cache)
{
    while (cache->newest)
        remove_file(&cache->newest);
    os_mutex_destroy(&cache->lock);
}

static void remove_unwanted_files(file_cache *cache)
{
    size_t unused_bytes = 0;
    for (cached_file **link = &cache->newest; *link;) {
        cached_file *file = *link;
        const size_t bytes = file->memory.bytes + (file->data ? file->data->bytes : 0);
        const bool has_room = unused_bytes == 0 || unused_bytes + bytes <= MAX_UNUSED_BYTES;
        if (file->users == 0 && !(file->is_reusable && has_room)) {
            remove_file(link);
            continue;
        }
        unused_bytes += file->users == 0 ? bytes : 0;
        link = &file->older;
    }
}

static bool same_version(const os_file_info *a, const os_file_info *b)
{
    return a->volume == b->volume && a->number == b->number && a->bytes == b->bytes &&
           a->changed == b->changed;
}

/* A file system's clock moves in ticks. A file that changed within the current tick could change
 * again and keep its date, so its date does not prove that a copy is up to date. */
static bool has_just_changed(const os_file_info *version)
{
    const bool counts_whole_seconds = version->changed % SECOND == 0;
    const int64_t tick = counts_whole_seconds ? 2 * SECOND : 20 * MILLISECOND;
    const int64_t now = os_calendar_nanoseconds();
    return version->changed > now - tick && version->changed < now + tick;
}

static bool is_copy_of(const cached_file *file, const file_request *wanted)
{
    const shared_data *held = file->data, *given = wanted->data;
    if (strcmp(file->format, wanted->format) != 0)
        return false;
    if (!held || !given)
        return held == given && strcmp(file->name, wanted->name) == 0;
    return held == given || (held->bytes == given->bytes &&
                             memcmp(held->contents, given->contents, held->bytes) == 0);
}

/* Takes the current copy of a file out of the list, if there is one. Outdated copies are marked. */
static cached_file *take_current(file_cache *cache, const file_request *wanted,
                                 const os_file_info *version)
{
    for (cached_file **link = &cache->newest; *link; link = &(*link)->older) {
        cached_file *file = *link;
        if (!file->is_reusable || !is_copy_of(file, wanted))
            continue;
        file->is_reusable = same_version(&file->version, version);
        if (file->is_reusable) {
            *link = file->older;
            return file;
        }
    }
    return NULL;
}

/* Runs the decoder as a callback of its own, whose memory belongs to the file and not to the model.
 * Returns NULL after failing `pc`. */
static cached_file *decode_file(file_cache *cache, plugin_call *pc, const file_request *wanted,
                                const os_file_info *version)
{
    cached_file *file = calloc(1, sizeof *file);
    if (!file) {
        plugin_call_fail(pc, CLF_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    file->cache = cache;
    file->version = *version;
    const shared_data *data = file->data = shared_data_retain(wanted->data);
    file->is_reusable = data || (version->is_regular && !has_just_changed(version));
    file->name = arena_string(&file->memory, wanted->name, strlen(wanted->name));
    file->format = arena_string(&file->memory, wanted->format, strlen(wanted->format));

    plugin_call decoding;
    plugin_call_init(&decoding, pc->stage, pc->notes);
    decoding.memory = &file->memory;
    if (!file->name || !file->format)
        plugin_call_fail(&decoding, CLF_ERROR_MEMORY, "out of host memory");
    else if (data)
        file->contents =
            wanted->decode_data(&decoding.api, file->name, data->contents, data->bytes);
    else
        file->contents = wanted->decode_file(&decoding.api, file->name);
    if (!file->contents)
        plugin_call_fail(&decoding, CLF_ERROR_PLUGIN, "its decoder gave nothing for %s",
                         wanted->name);
    if (plugin_call_has_failed(&decoding)) {
        plugin_call_fail(pc, decoding.error.status, "%s", decoding.error.message);
        remove_file(&file);
    }
    return file;
}

const void *file_cache_load(model_builder *b, plugin_call *pc, const file_request *wanted)
{
    model *m = b->model;
    if (!list_reserve(&m->files.at, &m->files.capacity, m->files.count + 1, sizeof *m->files.at)) {
        plugin_call_fail(pc, CLF_ERROR_MEMORY, "out of host memory");
        return NULL;
    }
    /* The lock is held while decoding, so threads that plan at once still read the file once. */
    file_cache *cache = b->options->files;
    os_mutex_lock(&cache->lock);
    /* If there is no such file, the decoder is still called, to say so in its own words. */
    os_file_info version = {0};
    if (!wanted->data)
        os_describe_path(wanted->name, &version);
    cached_file *file = take_current(cache, wanted, &version);
    if (!file)
        file = decode_file(cache, pc, wanted, &version);
    if (file) {
        file->older = cache->newest;
        cache->newest = file;
        file->users++;
        m->files.at[m->files.count++] = file;
    }
    const void *contents = file ? file->contents : NULL;
    remove_unwanted_files(cache);
    os_mutex_unlock(&cache->lock);
    return contents;
}

void file_cache_release(cached_file *file)
{
    file_cache *cache = file->cache;
    os_mutex_lock(&cache->lock);
    file->users--;
    remove_unwanted_files(cache);
    os_mutex_unlock(&cache->lock);
}
