/* Keeps the phrases in a linked list, in the order in which they first came up. */
#include "losses.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct loss {
    loss *next;
    size_t output;
    bool is_warning; /* The phrase is a message of its own. */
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

static bool add(loss_list *losses, size_t output, bool is_warning, const char *phrase)
{
    const size_t bytes = strlen(phrase) + 1;
    loss *added = malloc(sizeof *added + bytes);
    if (!added)
        return false;
    added->output = output;
    added->is_warning = is_warning;
    memcpy(added->phrase, phrase, bytes);
    append(losses, added);
    return true;
}

clf_status losses_add(loss_list *losses, size_t output, const char *phrase, clf_error *err)
{
    return add(losses, output, false, phrase) ? CLF_OK : OUT_OF_MEMORY(err);
}

void losses_add_warning(loss_list *losses, size_t output, const char *message)
{
    if (!add(losses, output, true, message))
        print_warning(NULL, message);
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
    while (item && (item->output != output || item->is_warning))
        item = item->next;
    return item;
}

static const char *output_name(const command *cmd, size_t output)
{
    const char *path = cmd->files.outputs.at[output].value;
    return is_pipe(path) ? "the pipe" : path;
}

/* Prints the losses of one output as a list, such as "a, b, and c". */
static void print_list(const loss *first)
{
    for (const loss *item = first, *next; item; item = next) {
        next = find_loss(item->next, item->output);
        os_print(stderr, "%s%s", item == first ? "" : next ? ", " : ", and ", item->phrase);
    }
}

void losses_report(const loss_list *losses, const command *cmd)
{
    for (const loss *item = losses->first; item; item = item->next)
        if (item->is_warning)
            os_print(stderr, "%s: warning: %s: %s\n", os_program_name(),
                     output_name(cmd, item->output), item->phrase);
    bool has_begun = false;
    for (size_t output = 0; output < cmd->files.outputs.count; output++) {
        const loss *first = find_loss(losses->first, output);
        if (!first)
            continue;
        os_print(stderr, "%s%s%s leaves out ", has_begun ? "" : os_program_name(),
                 has_begun ? "; " : ": warning: ", output_name(cmd, output));
        print_list(first);
        has_begun = true;
    }
    if (has_begun)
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
