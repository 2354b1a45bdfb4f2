/* Named byte strings that travel with an image. A set is a linked list of its entries. */
#include "image.h"

#include <stdlib.h>
#include <string.h>

struct clf_metadata {
    clf_metadata *next;
    const char *name; /* This is stored in the same block, after the value and its zero byte. */
    size_t bytes;
    max_align_t value[];
};

clf_status clf_metadata_set(clf_metadata **metadata, const char *name, const void *value,
                            size_t bytes, clf_error *err)
{
    clf_metadata *entry = NULL;
    if (value) {
        const size_t name_bytes = strlen(name) + 1;
        entry = calloc(1, sizeof *entry + bytes + 1 + name_bytes);
        if (!entry)
            return OUT_OF_MEMORY(err);
        entry->bytes = bytes;
        memcpy(entry->value, value, bytes);
        entry->name = memcpy((char *)entry->value + bytes + 1, name, name_bytes);
    }
    clf_metadata **link = metadata;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    clf_metadata *rest = *link ? (*link)->next : NULL;
    free(*link);
    *link = entry ? entry : rest;
    if (entry)
        entry->next = rest;
    return CLF_OK;
}

const void *clf_metadata_get(const clf_metadata *metadata, const char *name, size_t *bytes)
{
    while (metadata && strcmp(metadata->name, name) != 0)
        metadata = metadata->next;
    if (bytes)
        *bytes = metadata ? metadata->bytes : 0;
    return metadata ? metadata->value : NULL;
}

const char *clf_metadata_name(const clf_metadata *metadata, size_t index)
{
    for (; metadata && index > 0; index--)
        metadata = metadata->next;
    return metadata ? metadata->name : NULL;
}

void clf_metadata_destroy(clf_metadata **metadata)
{
    while (metadata && *metadata) {
        clf_metadata *entry = *metadata;
        *metadata = entry->next;
        free(entry);
    }
}

clf_status metadata_copy(const clf_metadata *from, clf_metadata **to, clf_error *err)
{
    for (; from; from = from->next)
        CLF_TRY(clf_metadata_set(to, from->name, from->value, from->bytes, err));
    return CLF_OK;
}
