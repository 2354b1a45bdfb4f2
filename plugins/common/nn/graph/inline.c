/* Merges pointwise operations into those that read them, so that a chain of them takes one pass
 * over memory. */
#include "fusion.h"

/* An operation of at most so many steps is computed again by each reader. That costs less than to
 * store its tensor and read it back. */
enum { CHEAP_STEPS = 3 };

/* A pointwise operation that is being put together. It never has the same source or step twice. */
typedef struct merger {
    tensor_source sources[MAX_SOURCES];
    formula_step steps[MAX_STEPS];
    int source_count, step_count;
    bool is_full;
} merger;

static bool same_source(const tensor_source *a, const tensor_source *b)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (a->up[axis] != b->up[axis] || a->down[axis] != b->down[axis] ||
            a->before[axis] != b->before[axis] || a->after[axis] != b->after[axis])
            return false;
    return a->tensor == b->tensor && a->picks == b->picks && a->is_padded == b->is_padded &&
           a->border.mode == b->border.mode && a->border.value == b->border.value &&
           a->first_channel == b->first_channel && a->spreads == b->spreads;
}

static int put_step(merger *m, formula_step s)
{
    for (int i = 0; i < m->step_count; i++) {
        const formula_step *old = &m->steps[i];
        if (old->kind == s.kind && old->a == s.a && old->b == s.b && old->number == s.number &&
            old->values == s.values)
            return i;
    }
    m->is_full |= m->step_count == MAX_STEPS;
    if (!m->is_full)
        m->steps[m->step_count++] = s;
    return m->step_count - 1;
}

static int put_load(merger *m, const tensor_source *s)
{
    int index = 0;
    while (index < m->source_count && !same_source(&m->sources[index], s))
        index++;
    m->is_full |= index == MAX_SOURCES;
    if (!m->is_full && index == m->source_count)
        m->sources[m->source_count++] = *s;
    return put_step(m, (formula_step){STEP_LOAD, index});
}

/* Puts a step that is no load. `placed` says where the formula's earlier steps have gone. */
static int put_computed(merger *m, formula_step s, const int *placed)
{
    s.a = step_arity(s.kind) > 0 ? placed[s.a] : 0;
    s.b = step_arity(s.kind) > 1 ? placed[s.b] : 0;
    return put_step(m, s);
}

/* Returns whether a reader of so many channels only crops what it reads, and picks a run of its
 * channels or spreads one. Such a reading can be passed on to the sources of the tensor's maker. */
static bool can_pass_on(const tensor_source *s, int64_t channels, const operation *from)
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (s->up[axis] != 1 || s->down[axis] != 1)
            return false;
    if (s->is_padded || s->picks)
        return false;
    if (s->spreads)
        return count_steps(from->pointwise.formula, STEP_PER_CHANNEL) == 0;
    return s->first_channel >= 0 && s->first_channel + channels <= from->channels;
}

/* Returns the source that reads what `outer` reads of an operation, from that one's `inner`. */
static tensor_source pass_on(const tensor_source *outer, tensor_source inner)
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        inner.before[axis] += outer->before[axis];
        inner.after[axis] += outer->after[axis];
    }
    inner.first_channel += inner.spreads ? 0 : outer->first_channel;
    inner.spreads |= outer->spreads;
    return inner;
}

/* Puts the formula of `from` in place of a load through `outer`, and returns its last step. */
static int put_formula(merger *m, const tensor_source *outer, const operation *from)
{
    const formula f = from->pointwise.formula;
    int placed[MAX_STEPS] = {0};
    for (int i = 0; i < f.count; i++) {
        formula_step s = f.steps[i];
        if (s.kind == STEP_PER_CHANNEL)
            s.values += outer->first_channel;
        if (s.kind == STEP_LOAD) {
            const tensor_source passed = pass_on(outer, from->sources[s.a]);
            placed[i] = put_load(m, &passed);
        } else {
            placed[i] = put_computed(m, s, placed);
        }
    }
    return placed[f.count - 1];
}

static bool should_inline(const fusion *f, const operation *op, const tensor_source *s)
{
    const operation *from = tensor_of(f->net, s->tensor);
    if (from->kind != OP_POINTWISE || from->pointwise.reduction != KEEP_CHANNELS ||
        !can_pass_on(s, op->pointwise.channels, from))
        return false;
    /* An image is read directly even if a conv layer needs a copy of it, which may be rounded. */
    if (is_move(from) && tensor_of(f->net, from->sources[0].tensor)->kind == OP_INPUT)
        return true;
    const bool is_cheap = from->pointwise.formula.count <= CHEAP_STEPS;
    return f->other_readers[s->tensor] == 0 && (f->readers[s->tensor] == 1 || is_cheap);
}

/* Merges the makers of an operation's sources into it, unless the result would be too large. */
static void inline_sources(fusion *f, operation *op)
{
    merger m = {0};
    const formula own = op->pointwise.formula;
    int placed[MAX_STEPS] = {0};
    for (int i = 0; i < own.count; i++) {
        const tensor_source *s = &op->sources[own.steps[i].kind == STEP_LOAD ? own.steps[i].a : 0];
        placed[i] = own.steps[i].kind != STEP_LOAD ? put_computed(&m, own.steps[i], placed)
                    : should_inline(f, op, s) ? put_formula(&m, s, tensor_of(f->net, s->tensor))
                                              : put_load(&m, s);
    }
    if (m.is_full)
        return;
    const int count = placed[own.count - 1] + 1;
    const formula_step *steps = network_copy(f->net, m.steps, count, sizeof *steps);
    if (!steps)
        return;
    op->pointwise.formula = (formula){steps, count};
    op->source_count = m.source_count;
    for (int i = 0; i < m.source_count; i++)
        op->sources[i] = m.sources[i];
}

void inline_pointwise(fusion *f)
{
    /* Two readers of a tensor may become one in the first round, as in x * sigmoid(x). */
    enum { ROUNDS = 2 };
    for (int round = 0; round < ROUNDS; round++) {
        count_readers(f);
        for (int i = 0; i < f->net->count; i++)
            if (f->readers[i] && tensor_of(f->net, i)->kind == OP_POINTWISE)
                inline_sources(f, tensor_of(f->net, i));
    }
}
