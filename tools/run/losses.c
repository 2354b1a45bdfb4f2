/* Keeps the phrases in a linked list, in the order in which they first came up. */
#include "losses.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct loss {
    loss *next;
    size_t output;
    char phrase[];
};

void losses_init(loss_list *losses)
{
    losses->first = NULL;
    os_mutex_init(&losses->lock);
}

/* Puts a loss at the end of the list, or frees it if the list has its like. */
static void append(loss_list *losses, loss *added)
{
    os_mutex_lock(&losses->lock);
    loss **link = &losses->first;
    while (*link &&
           ((*link)->output != added->output || strcmp((*link)->phrase, added->phrase) != 0))
        link = &(*link)->next;
    added->next = NULL;
    if (*link)
        free(added);
    else
        *link = added;
    os_mutex_unlock(&losses->lock);
}

clf_status losses_add(loss_list *losses, size_t output, const char *phrase, clf_error *err)
{
    const size_t bytes = strlen(phrase) + 1;
    loss *added = malloc(sizeof *added + bytes);
    if (!added)
        return OUT_OF_MEMORY(err);
    added->output = output;
    memcpy(added->phrase, phrase, bytes);
    append(losses, added);
    return CLF_OK;
}

void losses_move(loss_list *from, loss_list *to)
{
    while (from->first) {
        loss *moved = from->first;
        from->first = moved->next;
        append(to, moved);
    }
}

/* Returns the first loss of an output from `item` on, or NULL. */
static const loss *find_loss(const loss *item, size_t output)
{
    while (item && item->output != output)
        item = item->next;
    return item;
}

void losses_report(const loss_list *losses, const command *cmd)
{
    if (!losses->first)
        return;
    os_print(stderr, "%s: warning: ", os_program_name());
    const char *separator = "";
    for (size_t output = 0; output < cmd->files.outputs.count; output++) {
        const loss *first = find_loss(losses->first, output);
        if (!first)
            continue;
        const char *path = cmd->files.outputs.at[output].value;
        os_print(stderr, "%s%s leaves out %s", separator, is_pipe(path) ? "the pipe" : path,
                 first->phrase);
        for (const loss *item = first; (item = find_loss(item->next, output));)
            os_print(stderr, ", %s", item->phrase);
        separator = "; ";
    }
    fputc('\n', stderr);
}

void losses_free(loss_list *losses)
{
    while (losses->first) {
        loss *freed = losses->first;
        losses->first = freed->next;
        free(freed);
    }
    os_mutex_destroy(&losses->lock);
}
