/* Joins the parts of each summary, which lie along `axis` in `parts`. A team of `team` neighbouring
 * work-items takes one summary of the result. */
#include "summary.cl"

/* A CPU's work-item takes `each` summaries, one after the other. */
CLF_INLINE void join_parts(clf_image parts, clf_image out, int axis, int team, int each,
                           local uint *shared)
{
    const int first = get_global_id(0) / team * each, member = get_local_id(0) & (team - 1);
    const int3 step = (int3)(axis == 0 ? out.channels / WORDS : 0, axis == 1, axis == 2);
    const int count = axis == 0 ? parts.extent.x : axis == 1 ? parts.extent.y : parts.extent.z;
    for (int x = first; x < first + (GROUP > 1 ? 1 : each); x++) {
        const int3 at = (int3)(x, clf_group_id(1), clf_group_id(2));
        const bool is_inside = x < clf_row_samples(out) / WORDS;
        summary s, part;
        clear_summary(&s);
        for (int i = member; is_inside && i < count; i += team) {
            load_summary(parts, at + i * step, &part);
            join(&s, &part);
        }
        join_team(&s, team, shared);
        if (is_inside && member == 0)
            store_summary(out, at, &s);
    }
}
