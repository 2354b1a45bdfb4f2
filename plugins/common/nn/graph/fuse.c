/* Runs the passes that fuse a network's operations. */
#include "fusion.h"

#include <string.h>

void count_readers(fusion *f)
{
    const network *net = f->net;
    memset(f->readers, 0, (size_t)net->count * sizeof *f->readers);
    memset(f->other_readers, 0, (size_t)net->count * sizeof *f->other_readers);
    f->readers[net->output] = f->other_readers[net->output] = 1;
    for (int i = net->output; i >= 0; i--) {
        const operation *op = tensor_of(net, i);
        for (const tensor_source *s = op->sources;
             f->readers[i] && s < op->sources + op->source_count; s++) {
            if (s->tensor == NO_TENSOR)
                continue;
            f->readers[s->tensor]++;
            f->other_readers[s->tensor] += op->kind != OP_POINTWISE;
        }
    }
}

/* Lets the readers of each plain copy read its original. An input keeps its copy, because only
 * pointwise operations can read an image. */
static void skip_copies(network *net)
{
    for (int i = 0; i < net->count; i++) {
        operation *op = tensor_of(net, i);
        for (tensor_source *s = op->sources; s < op->sources + op->source_count; s++) {
            const operation *from = s->tensor == NO_TENSOR ? NULL : tensor_of(net, s->tensor);
            if (from && is_move(from) && is_plain(net, from->sources, from->channels) &&
                tensor_of(net, from->sources[0].tensor)->kind != OP_INPUT)
                s->tensor = from->sources[0].tensor;
        }
    }
}

static void drop_unread(fusion *f)
{
    network *net = f->net;
    count_readers(f);
    int *moved_to = f->other_readers, kept = 0;
    for (int i = 0; i < net->count; i++) {
        operation *op = tensor_of(net, i);
        if (!f->readers[i])
            continue;
        for (tensor_source *s = op->sources; s < op->sources + op->source_count; s++)
            if (s->tensor != NO_TENSOR)
                s->tensor = moved_to[s->tensor];
        moved_to[i] = kept;
        net->operations[kept++] = op;
    }
    net->count = kept;
    net->output = kept - 1;
}

/* Returns a network with copies of the operations, which the passes may change. */
static network *copy_network(network *net)
{
    operation **operations = network_allocate(net, net->count, sizeof *operations);
    for (int i = 0; operations && i < net->count; i++)
        operations[i] = network_copy(net, tensor_of(net, i), 1, sizeof(operation));
    network *copy = network_copy(net, net, 1, sizeof *net);
    if (copy) {
        copy->operations = operations;
        copy->capacity = net->count;
        copy->unfused = net;
    }
    return copy;
}

const network *network_fuse(network *net)
{
    fusion f = {.readers = network_allocate(net, net->count, sizeof(int)),
                .other_readers = network_allocate(net, net->count, sizeof(int))};
    f.net = copy_network(net);
    if (!f.net)
        return NULL;
    skip_copies(f.net);
    fuse_conv_inputs(&f);
    /* Single steps fit into a conv layer one after another, where a merged formula might not. Some
     * activations take several steps, and show what they are only once those are merged. */
    fuse_conv_results(&f, false);
    inline_pointwise(&f);
    fuse_conv_results(&f, true);
    drop_unread(&f);
    if (!f.net->status)
        return f.net;
    network_fail(net, f.net->status, "%s", f.net->message);
    return NULL;
}
