/* The kernel of `premultiply` and `unpremultiply`. Each work-item takes one pixel, whose alpha
 * follows the COLOURS channels from FIRST_COLOUR on. The division is exact, so that integers
 * round in the same way on every device. */
#include <divide.cl>

CLF_INLINE float converted(float colour, float alpha, float opaque)
{
    if (DIVIDES)
        return alpha > 0 ? clf_divide(colour * opaque, alpha) : colour;
    return clf_divide(colour * alpha, opaque);
}

CLF_INLINE void convert_alpha(clf_image in, clf_image out, float opaque)
{
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= out.extent.x)
        return;
    const long from = clf_index(in, x * in.channels, y, z);
    const long to = clf_index(out, x * out.channels, y, z);
    const float alpha = clf_load(in, from + FIRST_COLOUR + COLOURS);
    for (int channel = 0; channel < out.channels; channel++) {
        const float value = clf_load(in, from + channel);
        const bool is_colour = channel >= FIRST_COLOUR && channel < FIRST_COLOUR + COLOURS;
        clf_store(out, to + channel, is_colour ? converted(value, alpha, opaque) : value);
    }
}
