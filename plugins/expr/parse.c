/* Reads a formula, by recursive descent. From the loosest binding to the tightest:
 *
 *     c ? a : b      or ||      and &&      not      < <= > >= == !=      + -      * / %
 *     a sign or !    ^ **       numbers, names, calls and brackets
 *
 * Each parsing function returns the number of the term that it made. After a mistake the parser
 * skips to the end of the text and adds no more terms, so callers need not check for failure.
 */
#include "formula.h"

#include "os/os.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS  " \t\r\n\v\f"
#define DIGITS  "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

enum {
    MAX_DEPTH = 100,
    SHOWN_BYTES = 60, /* A message shows at most this much of a token, and of the text before it. */
    MAX_MULTIPLIED_POWER = 4,
    ANY_COUNT = -1,
};

static const char *const variable_names[VARIABLES] = {
    "a", "b", "c", "x", "y", "z", "channel", "width", "height", "depth", "channels"};

static const struct {
    const char *name;
    float value;
} constants[] = {{"pi", (float)M_PI}, {"e", (float)M_E}, {"inf", INFINITY}, {"nan", NAN}};

/* A number, a name or a symbol. At the end of the text the token is empty. */
typedef struct token {
    const char *start;
    int length;
} token;

typedef struct parser {
    const clf_stage *stage;
    const char *text;
    token next;
    formula *parsed;
    int depth;
    bool has_failed;
} parser;

/* Returns whether a byte continues a character in UTF-8. */
static bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Fails the stage with a message that quotes the line and underlines the token. It returns 0, which
 * a caller can return as the number of a term. */
CLF_PRINTF(3, 4) static int fail_at(parser *p, token fault, const char *format, ...)
{
    if (p->has_failed)
        return 0;
    char message[1024], marks[2 * SHOWN_BYTES + 1] = "", *mark = marks;
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    const char *line = fault.start;
    while (line > p->text && line[-1] != '\n' && fault.start - line < SHOWN_BYTES)
        line--;
    for (const char *at = line; at < fault.start + clf_min(fault.length, SHOWN_BYTES); at++)
        if (!is_continuation(*at))
            *mark++ = (char)(at >= fault.start ? '^' : *at == '\t' ? '\t' : ' ');
    if (fault.length == 0)
        *mark = '^';
    clf_fail(p->stage, CLF_ERROR_USAGE, "%s\n  %.*s\n  %s", message,
             (int)clf_min((int64_t)strcspn(line, "\r\n"), (int64_t)3 * SHOWN_BYTES), line, marks);
    p->has_failed = true;
    p->next = (token){fault.start + strlen(fault.start), 0};
    return 0;
}

static bool starts_number(const char *at)
{
    return strspn(at + (*at == '.'), DIGITS) > 0;
}

static bool is_name(token word)
{
    return word.length > 0 && strchr(LETTERS, *word.start);
}

/* Moves on by one token, and returns the token that it moved past. */
static token advance(parser *p)
{
    static const char *const pairs[] = {"<=", ">=", "==", "!=", "&&", "||", "**"};
    const token taken = p->next;
    const char *start = taken.start + taken.length;
    start += strspn(start, BLANKS);
    const char *end = *start ? start + 1 : start;
    if (starts_number(start))
        os_parse_double(start, &end);
    else if (*start && strchr(LETTERS, *start))
        end += strspn(end, LETTERS DIGITS);
    for (size_t i = 0; i < CLF_COUNT(pairs); i++)
        if (strncmp(start, pairs[i], 2) == 0)
            end++;
    while (*start && is_continuation(*end))
        end++;
    p->next = (token){start, (int)(end - start)};
    return taken;
}

/* Returns whether a token is `name`, which must be in lower case. The token may be in any case. */
static bool token_is(token word, const char *name)
{
    /* The case is folded by hand, because in a Turkish locale the lower case of I is not i. */
    const int folding = is_name(word) ? 'a' - 'A' : 0;
    int same = 0;
    while (same < word.length && (word.start[same] | folding) == name[same])
        same++;
    return same == word.length && !name[same];
}

/* Moves past the next token if it is `name`, and returns whether it was. */
static bool accept(parser *p, const char *name)
{
    const bool is_next = token_is(p->next, name);
    if (is_next)
        advance(p);
    return is_next;
}

/* Returns the operation that has this name and number of operands, or NULL. The number may be
 * ANY_COUNT. */
static const operation *find_operation(token name, int operands)
{
    for (const operation *known = operations; known->name; known++)
        if (token_is(name, known->name) && (operands == ANY_COUNT || known->operands == operands))
            return known;
    return NULL;
}

static int add_term(parser *p, term added)
{
    if (p->has_failed)
        return 0;
    if (p->parsed->count == MAX_TERMS)
        return fail_at(p, p->next, "the formula is past the limit of %d terms", MAX_TERMS);
    p->parsed->terms[p->parsed->count] = added;
    return p->parsed->count++;
}

/* Adds an operation. One that has only numbers as operands is computed here, and its result takes
 * their place. So 1/255 costs nothing for each sample, and -1 is a number just as 1 is. */
static int apply(parser *p, const char *name, int count, const int operands[MAX_OPERANDS])
{
    term added = {OPERATION, .operation = find_operation((token){name, (int)strlen(name)}, count)};
    memcpy(added.operands, operands, sizeof added.operands);
    double values[MAX_OPERANDS] = {0};
    for (int k = 0; k < count; k++) {
        if (!added.operation || p->has_failed || p->parsed->terms[operands[k]].kind != NUMBER)
            return add_term(p, added);
        values[k] = p->parsed->terms[operands[k]].number;
    }
    /* Numbers are single terms, so these operands are the last terms of the list. */
    p->parsed->count = operands[0];
    return add_term(p, (term){NUMBER, (float)added.operation->reference(values)});
}

static int apply_to(parser *p, const char *name, int operand)
{
    return apply(p, name, 1, (int[MAX_OPERANDS]){operand});
}

static int combine(parser *p, const char *name, int left, int right)
{
    return apply(p, name, 2, (int[MAX_OPERANDS]){left, right});
}

static int expected(parser *p, const char *what)
{
    if (token_is(p->next, "="))
        return fail_at(p, p->next, "to compare, write '=='");
    if (p->next.length == 0)
        return fail_at(p, p->next, "the formula ends where %s should follow", what);
    return fail_at(p, p->next, "expected %s, not '%.*s'", what,
                   (int)clf_min(p->next.length, SHOWN_BYTES), p->next.start);
}

static void expect(parser *p, const char *mark, const char *what)
{
    if (!accept(p, mark))
        expected(p, what);
}

static int parse_choice(parser *p);
static int parse_signed(parser *p);

/* Calls a parsing function one level deeper. The limit on depth keeps the stack from
 * overflowing. */
static int nested(parser *p, int (*parse)(parser *))
{
    if (p->depth == MAX_DEPTH)
        return fail_at(p, p->next, "the formula nests past the limit of %d", MAX_DEPTH);
    p->depth++;
    const int result = parse(p);
    p->depth--;
    return result;
}

static int unknown_function(parser *p, token name)
{
    char names[512] = "";
    for (const operation *known = operations; known->name; known++)
        if (strchr(LETTERS, *known->name))
            snprintf(names + strlen(names), sizeof names - strlen(names), " %s", known->name);
    return fail_at(p, name, "unknown function '%.*s'; the functions are:%s",
                   (int)clf_min(name.length, SHOWN_BYTES), name.start, names);
}

/* Parses a call's arguments, after its opening bracket has been read. */
static int parse_call(parser *p, token name)
{
    const operation *called = find_operation(name, ANY_COUNT);
    if (!called)
        return unknown_function(p, name);
    int operands[MAX_OPERANDS] = {0}, count = 0;
    do
        operands[count++ % MAX_OPERANDS] = nested(p, parse_choice);
    while (accept(p, ","));
    expect(p, ")", "an operator, ',' or ')'");
    if (count != called->operands)
        return fail_at(p, name, "%s takes %d value%s, not %d", called->name, called->operands,
                       called->operands > 1 ? "s" : "", count);
    return apply(p, called->name, count, operands);
}

static int parse_name(parser *p, token name)
{
    for (variable i = 0; i < VARIABLES; i++) {
        if (!token_is(name, variable_names[i]))
            continue;
        if (i <= C && !p->stage->in[i]->type)
            return fail_at(p, name, "%s has no image; add %s=@NAME", variable_names[i],
                           variable_names[i]);
        return add_term(p, (term){VARIABLE, .variable = i});
    }
    for (size_t i = 0; i < CLF_COUNT(constants); i++)
        if (token_is(name, constants[i].name))
            return add_term(p, (term){NUMBER, constants[i].value});
    if (find_operation(name, ANY_COUNT))
        return expected(p, "'('");
    return fail_at(p, name,
                   "unknown name '%.*s'; the names are a, b, c, x, y, z, channel, width, height, "
                   "depth, channels, pi, e, inf and nan",
                   (int)clf_min(name.length, SHOWN_BYTES), name.start);
}

static int parse_value(parser *p)
{
    if (accept(p, "(")) {
        const int inner = nested(p, parse_choice);
        expect(p, ")", "an operator or ')'");
        return inner;
    }
    if (!is_name(p->next) && !starts_number(p->next.start))
        return expected(p, "a value");
    const token word = advance(p);
    if (is_name(word))
        return accept(p, "(") ? parse_call(p, word) : parse_name(p, word);
    const char *end;
    const float number = os_parse_float(word.start, &end);
    return isinf(number) ? fail_at(p, word, "this number is too large for a float")
                         : add_term(p, (term){NUMBER, number});
}

static int parse_power(parser *p)
{
    const int base = parse_value(p);
    if (!accept(p, "^") && !accept(p, "**"))
        return base;
    const int exponent = nested(p, parse_signed);
    /* A small whole power becomes multiplications. They are many times faster than pow, and exact
     * where the result is a small whole number. */
    const term *known = &p->parsed->terms[exponent];
    const bool has_varying_base = p->parsed->terms[base].kind != NUMBER;
    for (int power = 2, product = base; power <= MAX_MULTIPLIED_POWER; power++) {
        if (!has_varying_base || known->kind != NUMBER || known->number != (float)power)
            continue;
        while (--power)
            product = combine(p, "*", product, base);
        return product;
    }
    return combine(p, "pow", base, exponent);
}

static int parse_signed(parser *p)
{
    if (accept(p, "+"))
        return nested(p, parse_signed);
    const char *mark = accept(p, "-") ? "-" : accept(p, "!") ? "!" : NULL;
    return mark ? apply_to(p, mark, nested(p, parse_signed)) : parse_power(p);
}

/* Moves past the next token if it is one of `marks`, which end with NULL. Returns that mark, or
 * NULL. */
static const char *accept_any(parser *p, const char *const *marks)
{
    while (*marks && !accept(p, *marks))
        marks++;
    return *marks;
}

static int parse_product(parser *p)
{
    int left = parse_signed(p);
    for (const char *mark; (mark = accept_any(p, (const char *[]){"*", "/", "%", NULL}));)
        left = combine(p, mark, left, parse_signed(p));
    return left;
}

static int parse_sum(parser *p)
{
    int left = parse_product(p);
    for (const char *mark; (mark = accept_any(p, (const char *[]){"+", "-", NULL}));)
        left = combine(p, mark, left, parse_product(p));
    return left;
}

static int parse_comparison(parser *p)
{
    static const char *const marks[] = {"<", "<=", ">", ">=", "==", "!=", NULL};
    if (accept(p, "not"))
        return apply_to(p, "!", nested(p, parse_comparison));
    const int left = parse_sum(p);
    const char *mark = accept_any(p, marks);
    if (!mark)
        return left;
    const int right = parse_sum(p);
    const token second = p->next;
    if (accept_any(p, marks)) /* C and Python disagree on what a < b < c means. */
        return fail_at(p, second, "join comparisons with 'and', as in 0 < a and a < 1");
    return combine(p, mark, left, right);
}

static int parse_all_of(parser *p)
{
    int left = parse_comparison(p);
    while (accept(p, "&&") || accept(p, "and"))
        left = combine(p, "&&", left, parse_comparison(p));
    return left;
}

static int parse_any_of(parser *p)
{
    int left = parse_all_of(p);
    while (accept(p, "||") || accept(p, "or"))
        left = combine(p, "||", left, parse_all_of(p));
    return left;
}

static int parse_choice(parser *p)
{
    int operands[MAX_OPERANDS] = {parse_any_of(p)};
    if (!accept(p, "?"))
        return operands[0];
    operands[1] = nested(p, parse_choice);
    expect(p, ":", "an operator or ':'");
    operands[2] = nested(p, parse_choice);
    return apply(p, "where", MAX_OPERANDS, operands);
}

bool parse_formula(const clf_stage *stage, const char *text, formula *parsed)
{
    parser p = {stage, text, {text, 0}, parsed};
    advance(&p);
    parsed->result = parse_choice(&p);
    if (token_is(p.next, ","))
        fail_at(&p, p.next, "expected an operator, not ','; the decimal mark is a point");
    else if (p.next.length)
        expected(&p, "an operator");
    return !p.has_failed;
}
