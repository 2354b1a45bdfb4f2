/* Converts numbers between big-endian and little-endian byte order. */
#include "io/format/format.h"

/* The numbers may lie at any address, so each is copied to an aligned variable and back. */
#define SWAP_EACH(bits)                                                                            \
    for (char *at = numbers; count--; at += (bits) / 8) {                                          \
        uint##bits##_t word;                                                                       \
        memcpy(&word, at, sizeof word);                                                            \
        word = __builtin_bswap##bits(word);                                                        \
        memcpy(at, &word, sizeof word);                                                            \
    }

void swap_bytes(void *numbers, size_t count, size_t size)
{
    switch (size) {
    case 2: SWAP_EACH(16) break;
    case 4: SWAP_EACH(32) break;
    case 8: SWAP_EACH(64) break;
    default: break;
    }
}
