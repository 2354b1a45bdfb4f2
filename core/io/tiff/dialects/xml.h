/* XML as a tree of elements, which Expat parses. Namespace prefixes are dropped from names. */
#ifndef CLF_IO_TIFF_XML_H
#define CLF_IO_TIFF_XML_H

#include "base/base.h"

typedef struct xml_node {
    const char *name;
    const char *const *attributes; /* Names and values come in turn, up to a NULL. */
    const char *text;              /* This is the text in an element without children, or "". */
    const struct xml_node *child, *sibling;
} xml_node;

/* Builds the tree of a document in `memory`. The message of a failure goes on from the document's
 * name, as in "is damaged: ...". */
clf_status xml_parse(const char *document, arena *memory, const xml_node **root, clf_error *err);

/* Returns the first child with this name, or NULL. `parent` may be NULL. */
const xml_node *xml_child(const xml_node *parent, const char *name);

/* Returns the next sibling with the same name, or NULL. */
const xml_node *xml_next(const xml_node *node);

/* Returns an attribute's value, or `fallback`. `node` may be NULL. */
const char *xml_attribute(const xml_node *node, const char *name, const char *fallback);

/* Returns an attribute's number, or `fallback`. `node` may be NULL. */
double xml_real(const xml_node *node, const char *name, double fallback);

/* Returns an attribute's count, or `fallback`. A negative or huge count becomes INT32_MAX. */
int64_t xml_count(const xml_node *node, const char *name, int64_t fallback);

/* Returns whether `name` is in a list such as "ID|Name". */
bool is_listed(const char *name, const char *list);

/* Appends an attribute, after a blank. A value that is not UTF-8, as a maker's name for a channel
 * may be, is taken for Latin-1. */
void xml_put_attribute(text *out, const char *name, const char *value);

/* Appends the attributes of a node, which may be NULL, except those in the list `left_out`. */
void xml_put_attributes(text *out, const xml_node *node, const char *left_out);

/* Appends an element and all within it, except the elements in the list `left_out`. */
void xml_put_element(text *out, const xml_node *node, const char *left_out);

#endif
