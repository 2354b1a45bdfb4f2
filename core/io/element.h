/* The number types that files store, and how they become samples. */
#ifndef CLF_ELEMENT_H
#define CLF_ELEMENT_H

#include "format.h"

typedef struct element_type {
    char kind; /* as NumPy has them: b, u, i or f */
    int bytes;
    const char *name;
    clf_type type; /* that it is read as */
} element_type;

/* NULL if there is none. */
const element_type *element_of(int kind, int bytes);
/* By a name such as "uint16", or "u16". */
const element_type *element_named(const char *name);
const element_type *element_for(clf_type type);

typedef struct encoding {
    const element_type *element;
    bool is_swapped;
    double slope, intercept; /* a slope of 0 means no scaling */
} encoding;

clf_type decoded_type(const encoding *stored);
/* Whether elements and samples differ in their byte order at most. */
bool decodes_in_place(const encoding *stored);
/* Spoils `elements`, which may be `samples` if they decode in place. Warns if values change. */
void decode(clf_reader *reader, const encoding *stored, void *elements, size_t count,
            void *samples);

#endif
