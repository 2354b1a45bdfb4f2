/* A YAML document, and the ways to read its values. A node is NULL if it is absent or null, and
 * every function takes that. After a failure they give empty results, so a reader needs to check
 * `has_failed` only at its end. */
#ifndef ONNX_DOCUMENT_H
#define ONNX_DOCUMENT_H

#include <clfilter/plugin.h>
#include <yaml.h>

enum { MAX_DESCRIPTION_BYTES = 1 << 20 };

typedef struct document {
    const clf_stage *stage;
    const char *path;
    yaml_document_t yaml;
    int64_t keys_seen;
    bool has_failed;
} document;

/* Parses `text`, and returns the root. Call document_free even after a failure. */
const yaml_node_t *document_parse(document *doc, const char *text, size_t bytes);

void document_free(document *doc);

/* Fails the stage, with the path and the line of `at` before the message. */
CLF_PRINTF(3, 4) void document_fail(document *doc, const yaml_node_t *at, const char *format, ...);

bool is_mapping(const yaml_node_t *node);
bool is_list(const yaml_node_t *node);

/* Returns the value that a mapping has for a key. */
const yaml_node_t *value_at(document *doc, const yaml_node_t *mapping, const char *key);

/* Returns a mapping's key number `index`, or NULL past the last. */
const char *key_at(document *doc, const yaml_node_t *mapping, int index);

/* Returns the length of a list, which fails if it is above `limit`. `what` names the items. */
int list_length(document *doc, const yaml_node_t *list, int limit, const char *what);

/* Returns a list's item, or NULL past the last. */
const yaml_node_t *item_at(document *doc, const yaml_node_t *list, int index);

/* Returns a scalar's text, or `fallback` for no node. */
const char *text_of(document *doc, const yaml_node_t *node, const char *fallback);

/* Returns a scalar's number, or `fallback` for no node. It is infinite or fits a float. */
double number_of(document *doc, const yaml_node_t *node, double fallback);

#endif
