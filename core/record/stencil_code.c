/* Writes the OpenCL C between the core's stencil kernels and a stencil's function, and packs the
 * numbers that the function takes.
 *
 * Whole numbers, truth values and choices are part of the text, so that loops over them unroll and
 * branches on them vanish. Floats travel as 32-bit words, so a new value needs no new program.
 */
#include "internal.h"

#include <inttypes.h>
#include <string.h>

/* The image's extents come before the words of the parameters, and the stage's numbers after. */
enum { FIRST_PARAM_WORD = CLF_AXES };

/* The core applies the border itself, and a stencil file's type too. A new border mode thus needs
 * no new program. */
static bool is_field(const filter *owner, int index)
{
    const bool is_served =
        index == find_param(owner, "border") || (owner->file && index == find_param(owner, "type"));
    return !is_served && stencil_field_type(&owner->about.params[index]);
}

static int words_of(const clf_param *param)
{
    return param->type == CLF_PARAM_FLOAT ? 1 : param->type == CLF_PARAM_FLOAT_AXES ? CLF_AXES : 0;
}

clf_memory pack_stencil_words(clf_builder *builder)
{
    const task *t = call_of(builder)->task;
    const stage *s = t->stage;
    const clf_param *params = s->filter->about.params;
    size_t count = FIRST_PARAM_WORD + s->number_count;
    for (int i = 0; i < s->filter->param_count; i++)
        count += (size_t)words_of(&params[i]);
    clf_memory memory;
    union {
        float real;
        int32_t integer;
    } *word = clf_constants(builder, count * sizeof *word, &memory);
    if (!word)
        return memory;
    for (int axis = 0; axis < CLF_AXES; axis++)
        word++->integer = (int32_t)s->ports.out[0]->shape.extent[axis];
    for (int i = 0; i < s->filter->param_count; i++)
        for (int k = 0; k < words_of(&params[i]); k++)
            word++->real =
                (float)(params[i].type == CLF_PARAM_FLOAT ? param_number(s, i, &t->numbers)
                                                          : s->values[i].axes[k]);
    for (size_t i = 0; i < s->number_count; i++)
        word++->real = s->numbers[i];
    return memory;
}

static void write_struct(text *out, const filter *owner)
{
    text_format(out, "typedef struct {\n    int3 clf_radius, clf_position, clf_extent;\n"
                     "    const clf_window *clf_window;\n    CLF_READ_ONLY float *clf_numbers;\n"
                     "    int clf_channel, clf_channels;\n");
    for (int i = 0; i < owner->param_count; i++)
        if (is_field(owner, i))
            text_format(out, "    %s %s;\n", stencil_field_type(&owner->about.params[i]),
                        owner->about.params[i].name);
    text_format(out, "} stencil_params;\n");
}

static void write_value(text *out, const clf_param *param, const clf_value *value, int word)
{
    if (param->type == CLF_PARAM_FLOAT)
        text_format(out, "words[%d]", word);
    else if (param->type == CLF_PARAM_FLOAT_AXES)
        text_format(out, "(float3)(words[%d], words[%d], words[%d])", word, word + 1, word + 2);
    else if (param->type == CLF_PARAM_INT_AXES)
        text_format(out, "(int3)(%" PRId64 ", %" PRId64 ", %" PRId64 ")",
                    (int64_t)value->axes[CLF_X], (int64_t)value->axes[CLF_Y],
                    (int64_t)value->axes[CLF_Z]);
    else
        text_format(out, "%" PRId64, (int64_t)value->number);
}

/* Defines the function that stencil.cl declares, which fills the struct and calls the stencil. */
static void write_caller(text *out, const stage *s)
{
    text_format(out,
                "CLF_INLINE float stencil(stencil_params p);\n"
                "CLF_INLINE float clf_call_stencil(const clf_window *window, "
                "CLF_READ_ONLY float *words, int3 position, int channel)\n{\n"
                "    stencil_params p;\n    p.clf_radius = CLF_RADIUS;\n"
                "    p.clf_position = position;\n"
                "    p.clf_extent = (int3)(as_int(words[0]), as_int(words[1]), as_int(words[2]));\n"
                "    p.clf_window = window;\n    p.clf_channel = channel;\n"
                "    p.clf_channels = CLF_CHANNELS;\n");
    int word = FIRST_PARAM_WORD;
    for (int i = 0; i < s->filter->param_count; i++) {
        const clf_param *param = &s->filter->about.params[i];
        if (is_field(s->filter, i)) {
            text_format(out, "    p.%s = ", param->name);
            write_value(out, param, &s->values[i], word);
            text_format(out, ";\n");
        }
        word += words_of(param);
    }
    text_format(out, "    p.clf_numbers = words + %d;\n    return stencil(p);\n}\n", word);
}

/* Ends the author's macros, so that one such as `a1` cannot replace a name in the entry point. */
static void end_macros(text *out, const char *source)
{
    static const char directive[] = "#define ";
    while ((source = strstr(source, directive))) {
        source += strlen(directive);
        source += strspn(source, " \t");
        const int length = (int)strspn(source, NAME_CHARACTERS);
        if (length && !strchr("0123456789", *source))
            text_format(out, "#undef %.*s\n", length, source);
    }
}

void write_stencil_code(text *out, const stage *s, bool unrolls)
{
    const filter *owner = s->filter;
    /* This header renames functions such as log, so it must rename a field of that name too. */
    text_format(out, "#include <stencil_math.cl>\n");
    text_format(out, "#line 1 \"parameters of %s\"\n", owner->about.name);
    write_struct(out, owner);
    write_caller(out, s);
    if (unrolls)
        text_format(out, "#define for CLF_UNROLL for\n");
    text_format(out, "#include \"%s\"\n", owner->about.stencil);
    if (s->generated)
        text_format(out, "#line 1 \"generated\"\n%s\n", s->generated);
    text_format(out, "#undef for\n");
    end_macros(out, find_source(owner->plugin->sources, owner->about.stencil));
}
