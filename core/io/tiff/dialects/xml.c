/* Parses XML into a tree of elements, and writes parts of such a tree again. */
#include "io/tiff/dialects/xml.h"
#include "io/store/store.h"

#include <expat.h>
#include <stdlib.h>

/* This limit keeps the recursion of xml_put_element shallow. */
enum { MAX_DEPTH = 256 };

enum { LAST_ASCII = 127 };

typedef struct tree_builder {
    XML_Parser parser;
    arena *memory;
    /* For each open element, these are the element and its last child so far. Level 0 stands for
     * the document. */
    xml_node *open[MAX_DEPTH + 1], *last_child[MAX_DEPTH + 1];
    int depth;
    text characters; /* These have come since the last start tag. */
    const char *problem;
} tree_builder;

static void stop(tree_builder *builder, const char *problem)
{
    builder->problem = problem;
    XML_StopParser(builder->parser, false);
}

static char *append_string(char **end, const char *string)
{
    const size_t bytes = strlen(string) + 1;
    *end += bytes;
    return memcpy(*end - bytes, string, bytes);
}

/* Makes a node with its strings in a single allocation, since a description may have a million. */
static xml_node *make_node(arena *memory, const char *name, const char **attributes)
{
    size_t count = 0, bytes = strlen(name) + 1;
    for (; attributes[count]; count++)
        bytes += strlen(attributes[count]) + 1;
    xml_node *node = arena_allocate(memory, 1, sizeof *node + (count + 1) * sizeof(char *) + bytes);
    if (!node)
        return NULL;
    const char **copies = (const char **)(node + 1);
    char *end = (char *)(copies + count + 1);
    *node = (xml_node){append_string(&end, name), copies, ""};
    for (size_t i = 0; i < count; i++)
        copies[i] = append_string(&end, attributes[i]);
    return node;
}

static void XMLCALL enter_element(void *user, const char *name, const char **attributes)
{
    tree_builder *builder = user;
    const char *prefix_end = strchr(name, ':');
    xml_node *node = make_node(builder->memory, prefix_end ? prefix_end + 1 : name, attributes);
    if (!node || builder->depth == MAX_DEPTH) {
        stop(builder, node ? "nests past the limit of 256" : "does not fit in memory");
        return;
    }
    if (builder->last_child[builder->depth])
        builder->last_child[builder->depth]->sibling = node;
    else
        builder->open[builder->depth]->child = node;
    builder->last_child[builder->depth++] = node;
    builder->open[builder->depth] = node;
    builder->last_child[builder->depth] = NULL;
    builder->characters.length = 0;
}

static void XMLCALL add_characters(void *user, const char *characters, int length)
{
    text_append(&((tree_builder *)user)->characters, characters, (size_t)length);
}

static void XMLCALL leave_element(void *user, const char *name)
{
    (void)name;
    tree_builder *builder = user;
    /* Expat reports the end of an empty element even if its start has stopped the parser. */
    if (builder->problem)
        return;
    xml_node *node = builder->open[builder->depth--];
    if (!node->child && builder->characters.length > 0)
        node->text =
            arena_string(builder->memory, builder->characters.chars, builder->characters.length);
    if (!node->text || builder->characters.failed)
        stop(builder, "does not fit in memory");
}

/* Refuses a DOCTYPE with declarations. No dialect has a use for them, and their entities can expand
 * a few lines into gigabytes. */
static void XMLCALL check_doctype(void *user, const char *name, const char *system_id,
                                  const char *public_id, int has_declarations)
{
    (void)name, (void)system_id, (void)public_id;
    if (has_declarations)
        stop(user, "has a DOCTYPE with declarations");
}

/* A NULL encoding means the one that the document declares. */
static clf_status parse_as(const char *encoding, const char *document, arena *memory,
                           const xml_node **root, clf_error *err)
{
    xml_node whole = {0};
    tree_builder builder = {XML_ParserCreate(encoding), memory, {&whole}};
    if (!builder.parser)
        return OUT_OF_MEMORY(err);
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, enter_element, leave_element);
    XML_SetCharacterDataHandler(builder.parser, add_characters);
    XML_SetStartDoctypeDeclHandler(builder.parser, check_doctype);
    const int length = (int)clf_min((int64_t)strlen(document), INT32_MAX);
    const bool is_parsed = XML_Parse(builder.parser, document, length, true) != XML_STATUS_ERROR;
    const char *reason = XML_ErrorString(XML_GetErrorCode(builder.parser));
    XML_ParserFree(builder.parser);
    free(builder.characters.chars);
    if (builder.problem)
        return BAD_FILE(err, "%s", builder.problem);
    if (!is_parsed)
        return BAD_FILE(err, "is damaged: %s", reason);
    *root = whole.child;
    return CLF_OK;
}

clf_status xml_parse(const char *document, arena *memory, const xml_node **root, clf_error *err)
{
    document += strspn(document, " \t\r\n");
    const clf_status status = parse_as(NULL, document, memory, root, err);
    /* Some programs declare UTF-8, but write the micro sign and names in Latin-1. */
    if (status == CLF_ERROR_FILE && !parse_as("ISO-8859-1", document, memory, root, NULL))
        return CLF_OK;
    return status;
}

static const xml_node *first_named(const xml_node *node, const char *name)
{
    while (node && strcmp(node->name, name) != 0)
        node = node->sibling;
    return node;
}

const xml_node *xml_child(const xml_node *parent, const char *name)
{
    return parent ? first_named(parent->child, name) : NULL;
}

const xml_node *xml_next(const xml_node *node)
{
    return first_named(node->sibling, node->name);
}

const char *xml_attribute(const xml_node *node, const char *name, const char *fallback)
{
    for (size_t i = 0; node && node->attributes[i]; i += 2)
        if (strcmp(node->attributes[i], name) == 0)
            return node->attributes[i + 1];
    return fallback;
}

double xml_real(const xml_node *node, const char *name, double fallback)
{
    const char *value = xml_attribute(node, name, NULL), *end;
    return value ? os_parse_double(value, &end) : fallback;
}

int64_t xml_count(const xml_node *node, const char *name, int64_t fallback)
{
    const char *value = xml_attribute(node, name, NULL);
    if (!value)
        return fallback;
    const long long count = strtoll(value, NULL, 10);
    return count < 0 || count > INT32_MAX ? INT32_MAX : count;
}

bool is_listed(const char *name, const char *list)
{
    const char *item;
    for (size_t length; list && next_item(&list, '|', &item, &length);)
        if (length == strlen(name) && strncmp(item, name, length) == 0)
            return true;
    return false;
}

/* Escapes XML's own characters and line breaks. XML has no other control characters, so those
 * become blanks. */
static void put_escaped(text *out, const char *value, bool is_latin_1)
{
    for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
        if (strchr("<>&\"\n\r\t", *at) || (is_latin_1 && *at > LAST_ASCII))
            text_format(out, "&#%d;", *at);
        else
            text_append(out, *at < ' ' ? " " : (const char *)at, 1);
    }
}

static void put_attribute(text *out, const char *name, const char *value, bool is_latin_1)
{
    text_format(out, " %s=\"", name);
    put_escaped(out, value, is_latin_1);
    text_format(out, "\"");
}

static bool is_ascii(const char *string)
{
    while (*string && (unsigned char)*string <= LAST_ASCII)
        string++;
    return !*string;
}

/* Asks Expat whether a text is UTF-8 that XML allows. */
static bool is_utf8(const char *value)
{
    text trial = {0};
    text_format(&trial, "<a>");
    put_escaped(&trial, value, false);
    text_format(&trial, "</a>");
    arena memory = {0};
    const xml_node *root;
    const bool is_valid = !trial.failed && !parse_as(NULL, trial.chars, &memory, &root, NULL);
    arena_free(&memory);
    free(trial.chars);
    return is_valid;
}

void xml_put_attribute(text *out, const char *name, const char *value)
{
    put_attribute(out, name, value, !is_ascii(value) && !is_utf8(value));
}

void xml_put_attributes(text *out, const xml_node *node, const char *left_out)
{
    for (size_t i = 0; node && node->attributes[i]; i += 2) {
        const char *name = node->attributes[i];
        const bool has_namespace = strchr(name, ':') || strcmp(name, "xmlns") == 0;
        if (!has_namespace && is_ascii(name) && !is_listed(name, left_out))
            put_attribute(out, name, node->attributes[i + 1], false);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it.
void xml_put_element(text *out, const xml_node *node, const char *left_out)
{
    /* No schema has other names, and a name that has lost its prefix may not be a valid one. */
    if (!is_identifier(node->name) || is_listed(node->name, left_out))
        return;
    text_format(out, "<%s", node->name);
    xml_put_attributes(out, node, "");
    text_format(out, ">");
    put_escaped(out, node->text, false);
    for (const xml_node *child = node->child; child; child = child->sibling)
        xml_put_element(out, child, left_out);
    text_format(out, "</%s>", node->name);
}
