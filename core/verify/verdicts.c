/* Remembers the self-check's verdicts, in the device and in a folder of the disk cache.
 *
 * A key holds the hash of each program, which covers the device, the driver, the source, the types
 * and the group sizes. It also holds the variant, its tunables and the arguments, because they can
 * select paths inside a program. A pass holds for any values of the arguments that are real
 * numbers, so that a host with a slider does not check every frame. A failure holds only for the
 * very same values.
 */
#include "internal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PASSED "passed"

static bool is_real_valued(const clf_param *param)
{
    return param->type == CLF_PARAM_FLOAT || param->type == CLF_PARAM_FLOAT_AXES ||
           param->type == CLF_PARAM_FLOAT_LIST || param->type == CLF_PARAM_MATRIX;
}

static void describe_stage(text *key, const stage *s, bool with_reals)
{
    text_format(key, "\n%s", s->filter->about.name);
    for (int i = 0; i < s->filter->param_count; i++) {
        const clf_param *param = &s->filter->about.params[i];
        const clf_value *value = &s->values[i];
        if (!value->given)
            continue;
        text_format(key, " %s[%" PRIu64 "]", param->name, (uint64_t)value->count);
        if (with_reals || !is_real_valued(param))
            text_format(key, "=%" PRIx64,
                        hash_bytes(&value->number, sizeof value->number) ^
                            hash_bytes(value->text, strlen(value->text)) * 3 ^
                            hash_bytes(value->list, value->count * sizeof *value->list) * 5);
    }
}

/* A miniature is never larger than the real image, so a small image's verdict says little of a
 * large one. Extents of one class differ by less than a factor of 4, or are all large. */
static int size_class(int64_t extent)
{
    return (extent > 1) + (extent > 4) + (extent > 16) + (extent > 64);
}

static void describe(text *key, const task *t, bool is_failure)
{
    text_format(key, "%s by clfilter %s:", is_failure ? "failed" : PASSED, CLF_VERSION);
    for (size_t i = 0; i < t->recorded.launches.count; i++)
        text_format(key, " %" PRIx64, t->recorded.launches.at[i].kernel.hash);
    for (int axis = 0; axis < CLF_AXES; axis++)
        text_format(key, ", %d", size_class(t->stage->given[0]->shape.extent[axis]));
    const kernel_choice *choice = t->choice;
    text_format(key, "\n%s", choice->variant ? choice->variant->name : "");
    for (size_t i = 0; t->stage->filter->about.tunables[i].name; i++)
        text_format(key, " %d", choice->tunables[i]);
    for (int i = 0; i < stage_count(t); i++)
        describe_stage(key, stage_at(t, i), is_failure);
}

clf_status verdict_keys_init(verdict_keys *keys, const task *t, clf_error *err)
{
    *keys = (verdict_keys){0};
    describe(&keys->passed, t, false);
    describe(&keys->failed, t, true);
    return keys->passed.failed || keys->failed.failed ? OUT_OF_MEMORY(err) : CLF_OK;
}

void verdict_keys_free(verdict_keys *keys)
{
    free(keys->passed.chars);
    free(keys->failed.chars);
}

static bool find_folder(const device *dev, char folder[static OS_PATH_BYTES])
{
    return dev->cache_folder &&
           snprintf(folder, OS_PATH_BYTES, "%s/verdicts", dev->cache_folder) < OS_PATH_BYTES;
}

/* Gives the text of the entry for a key, and returns whether there is one. */
static bool load(const device *dev, const text *key, clf_status status, clf_error *entry)
{
    char folder[OS_PATH_BYTES];
    size_t bytes;
    char *chars = find_folder(dev, folder) ? cache_load(folder, key, &bytes) : NULL;
    if (!chars)
        return false;
    clf_error_set(entry, status, "%.*s", (int)bytes, chars);
    free(chars);
    return true;
}

bool verdict_load(device *dev, const verdict_keys *keys, clf_error *fault)
{
    if (load(dev, &keys->failed, CLF_ERROR_DEVICE, fault))
        return true;
    fault->status = CLF_OK;
    const uint64_t hash = hash_bytes(keys->passed.chars, keys->passed.length);
    for (size_t i = 0; i < dev->passed_checks.count; i++)
        if (dev->passed_checks.at[i] == hash)
            return true;
    return load(dev, &keys->passed, CLF_OK, fault);
}

void verdict_waive(device *dev, const verdict_keys *keys)
{
    /* If there is no memory for this, the task is merely checked again. */
    (void)LIST_PUSH(dev->passed_checks, hash_bytes(keys->passed.chars, keys->passed.length));
}

void verdict_store(device *dev, const verdict_keys *keys, const clf_error *fault)
{
    const text *key = fault->status ? &keys->failed : &keys->passed;
    const char *words = fault->status ? fault->message : PASSED;
    char folder[OS_PATH_BYTES];
    if (find_folder(dev, folder))
        cache_store(folder, key, words, strlen(words));
    if (!fault->status)
        verdict_waive(dev, keys);
}
