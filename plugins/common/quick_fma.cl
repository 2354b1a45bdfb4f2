/* This is for a kernel that calls fma so that every sample of an image, in any tile, is rounded
 * alike, and not for the sake of the extra precision.
 *
 * Where the hardware has no fused multiply-add, Mesa's fma is a long library function. Its mad is
 * fused everywhere in a kernel or nowhere, which is all that such a kernel needs. */
#if CLF_MESA
#define fma mad
#endif
