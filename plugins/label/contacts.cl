/* Finds where the runs of two neighbouring rows touch, for a word at a time. */
#include "words.cl"

/* A stretch is a word of a row, with what its joins need of the word on its left. */
typedef struct {
    uint bits, first_run;
    uint left;     /* Each bit tells of the pixel on the left of that in `bits`. */
    uint left_run; /* This is the run of the pixel on the left of the word, if that has one. */
} stretch;

/* A row that does not exist is background. */
CLF_INLINE void load_stretch(stretch *row, global uint2 *words, uint index, bool has_left,
                             bool exists)
{
    uint2 word = 0, before = 0;
    if (exists)
        word = words[index];
    if (exists && has_left)
        before = words[index - 1];
    row->bits = word.x;
    row->first_run = word.y;
    row->left = upsample(word.x, before.x) >> (WORD_BITS - 1);
    row->left_run = runs_end(before) - 1;
}

/* Returns the run that holds a pixel, or else the pixel on its left. `through` has the bits up to
 * that pixel's. */
CLF_INLINE uint run_near(const stretch *row, uint through)
{
    const uint runs = popcount(run_starts(row->bits) & through);
    return runs ? row->first_run + runs - 1 : row->left_run;
}

/* Returns a bit for each pair of runs that touch, at the pixel where the later of the two starts.
 */
CLF_INLINE uint find_contacts(const stretch *a, const stretch *b, bool with_diagonals)
{
    const uint near_a = with_diagonals ? a->bits | a->left : a->bits;
    const uint near_b = with_diagonals ? b->bits | b->left : b->bits;
    return (a->bits & ~a->left & near_b) | (b->bits & ~b->left & near_a);
}

/* Returns the first contact within each run that starts in the word. A 1 that is added at a run's
 * start carries through its pixels until it meets a contact, or else the run's end. */
CLF_INLINE uint first_contacts(const stretch *row, uint contacts)
{
    return ((row->bits & ~contacts) + (row->bits & ~row->left)) & row->bits & contacts;
}
