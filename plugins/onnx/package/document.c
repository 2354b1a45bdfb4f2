/* Parses YAML with libyaml. Aliases are never expanded, so they cannot make a document grow. */
#include "document.h"

#include "../file/names.h"
#include "os/os.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    /* libyaml's time grows with the square of these two counts. */
    MAX_NESTING = 64,
    MAX_ANCHORS = 1024,
    /* Merge keys can lead in a circle, or to the same mapping many times. */
    MAX_MERGE_DEPTH = 8,
    MAX_KEYS_SEEN = 1 << 22,
    MESSAGE_BYTES = 512,
};

void document_fail(document *doc, const yaml_node_t *at, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    if (at)
        clf_fail(doc->stage, CLF_ERROR_FILE, "%s: line %zu: %s", doc->path, at->start_mark.line + 1,
                 message);
    else
        clf_fail(doc->stage, CLF_ERROR_FILE, "%s: %s", doc->path, message);
    doc->has_failed = true;
}

/* ---- Parsing ------------------------------------------------------------------------------ */

static void check_limits(document *doc, yaml_parser_t *scanner)
{
    int nesting = 0, anchors = 0;
    yaml_token_t token;
    while (!doc->has_failed && yaml_parser_scan(scanner, &token) && token.type != YAML_NO_TOKEN) {
        switch (token.type) {
        case YAML_BLOCK_SEQUENCE_START_TOKEN:
        case YAML_BLOCK_MAPPING_START_TOKEN:
        case YAML_FLOW_SEQUENCE_START_TOKEN:
        case YAML_FLOW_MAPPING_START_TOKEN: nesting++; break;
        case YAML_BLOCK_END_TOKEN:
        case YAML_FLOW_SEQUENCE_END_TOKEN:
        case YAML_FLOW_MAPPING_END_TOKEN: nesting -= nesting > 0; break;
        case YAML_ANCHOR_TOKEN:
        case YAML_ALIAS_TOKEN:
        case YAML_TAG_DIRECTIVE_TOKEN: anchors++; break;
        default: break;
        }
        yaml_token_delete(&token);
        if (nesting > MAX_NESTING)
            document_fail(doc, NULL, "it is nested more than %d deep", MAX_NESTING);
        if (anchors > MAX_ANCHORS)
            document_fail(doc, NULL, "it has more than %d anchors and aliases", MAX_ANCHORS);
    }
}

static void load(document *doc, yaml_parser_t *parser)
{
    if (!yaml_parser_load(parser, &doc->yaml))
        document_fail(doc, NULL, "line %zu: it is not valid YAML: %s",
                      parser->problem_mark.line + 1, make_safe(parser->problem).text);
}

static void with_parser(document *doc, const char *text, size_t bytes,
                        void (*use)(document *, yaml_parser_t *))
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) {
        document_fail(doc, NULL, "out of host memory");
        return;
    }
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, bytes);
    if (!doc->has_failed)
        use(doc, &parser);
    yaml_parser_delete(&parser);
}

const yaml_node_t *document_parse(document *doc, const char *text, size_t bytes)
{
    if (bytes > MAX_DESCRIPTION_BYTES)
        document_fail(doc, NULL, "a description is at most %d MiB", MAX_DESCRIPTION_BYTES >> 20);
    with_parser(doc, text, bytes, check_limits);
    with_parser(doc, text, bytes, load);
    return doc->has_failed ? NULL : yaml_document_get_root_node(&doc->yaml);
}

void document_free(document *doc)
{
    yaml_document_delete(&doc->yaml);
}

/* ---- Values ------------------------------------------------------------------------------- */

bool is_mapping(const yaml_node_t *node)
{
    return node && node->type == YAML_MAPPING_NODE;
}

bool is_list(const yaml_node_t *node)
{
    return node && node->type == YAML_SEQUENCE_NODE;
}

static const char *scalar_text(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static const yaml_node_t *unless_null(const yaml_node_t *node)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    const char *text = scalar_text(node);
    for (size_t i = 0; text && i < CLF_COUNT(nulls); i++)
        if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && strcmp(text, nulls[i]) == 0)
            return NULL;
    return node;
}

const char *key_at(document *doc, const yaml_node_t *mapping, int index)
{
    if (!is_mapping(mapping) || doc->has_failed ||
        index >= mapping->data.mapping.pairs.top - mapping->data.mapping.pairs.start)
        return NULL;
    const int key = mapping->data.mapping.pairs.start[index].key;
    const char *text = scalar_text(yaml_document_get_node(&doc->yaml, key));
    return text ? text : "";
}

/* Looks in a mapping, or in each of a list of them, and then in what a merge key "<<" names. */
static const yaml_node_t *search(document *doc, const yaml_node_t *node, const char *key, int depth)
{
    if (depth > MAX_MERGE_DEPTH || ++doc->keys_seen > MAX_KEYS_SEEN)
        document_fail(doc, node, "it has too many keys, or merges too many mappings");
    const yaml_node_t *found = NULL, *merged = NULL, *item;
    for (int i = 0; !found && (item = item_at(doc, node, i)); i++)
        found = search(doc, item, key, depth + 1);
    const char *name;
    for (int i = 0; (name = key_at(doc, node, i)); i++, doc->keys_seen++) {
        item = yaml_document_get_node(&doc->yaml, node->data.mapping.pairs.start[i].value);
        if (strcmp(name, key) == 0 && found)
            document_fail(doc, item, "%s is given twice", key);
        found = strcmp(name, key) == 0 ? item : found;
        merged = strcmp(name, "<<") == 0 ? item : merged;
    }
    return found || !merged ? found : search(doc, merged, key, depth + 1);
}

const yaml_node_t *value_at(document *doc, const yaml_node_t *mapping, const char *key)
{
    if (mapping && !is_mapping(mapping))
        document_fail(doc, mapping, "a mapping with keys such as %s is expected", key);
    return mapping && !doc->has_failed ? unless_null(search(doc, mapping, key, 0)) : NULL;
}

static int64_t item_count(const yaml_node_t *list)
{
    return is_list(list) ? list->data.sequence.items.top - list->data.sequence.items.start : 0;
}

int list_length(document *doc, const yaml_node_t *list, int limit, const char *what)
{
    if (list && !is_list(list))
        document_fail(doc, list, "a list of %s is expected", what);
    if (item_count(list) > limit)
        document_fail(doc, list, "there are more than %d %s", limit, what);
    return doc->has_failed ? 0 : (int)item_count(list);
}

const yaml_node_t *item_at(document *doc, const yaml_node_t *list, int index)
{
    if (doc->has_failed || index >= item_count(list))
        return NULL;
    return unless_null(yaml_document_get_node(&doc->yaml, list->data.sequence.items.start[index]));
}

const char *text_of(document *doc, const yaml_node_t *node, const char *fallback)
{
    const char *text = scalar_text(node);
    if (node && (!text || strlen(text) != node->data.scalar.length))
        document_fail(doc, node, "a single word or number is expected");
    return text && !doc->has_failed ? text : fallback;
}

double number_of(document *doc, const yaml_node_t *node, double fallback)
{
    const char *text = text_of(doc, node, NULL), *end;
    if (!text)
        return fallback;
    const char *digits = text + (*text == '-' || *text == '+');
    if (strcmp(digits, ".inf") == 0 || strcmp(digits, ".Inf") == 0 || strcmp(digits, ".INF") == 0)
        return *text == '-' ? -INFINITY : INFINITY;
    const double number = os_parse_double(text, &end);
    if (end > text && !*end && fabs(number) <= FLT_MAX)
        return number;
    document_fail(doc, node, "'%s' is no number that a float holds", make_safe(text).text);
    return fallback;
}
