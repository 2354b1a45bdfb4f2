/* The trees of runs, one for each component.
 *
 * A run's parent is an earlier run of the same component, or the run itself if it is a root. All
 * work-items change the trees at once. Only a root gets a parent from another tree, by an atomic
 * exchange, and any other run only ever gets one of its ancestors. So no link is lost, and a parent
 * that is out of date still leads to the root.
 *
 * No walk up a tree takes more than `max_steps`. One that gives up sets the flag of the core's
 * loop, and finds shorter paths in the next round. That keeps work-groups short whatever the image
 * is, and within the 65535 turns after which llvmpipe silently ends a kernel's loops.
 */

/* This is 1 if no other work-item touches the same trees. Walks then need no atomics and no limit.
 */
#ifndef IS_ALONE
#define IS_ALONE 0
#endif

/* OpenCL C 1.2 has no atomic load or store, so an operation that does both must stand in for them.
 * That is slow, and not needed where the hardware is known to move a word in one piece. On NVIDIA a
 * plain load may also come from the nearest cache, which spares the root of a large component. */
CLF_INLINE uint parent_of(global uint *parents, uint run)
{
#if IS_ALONE || CLF_NVIDIA
    return parents[run];
#elif CLF_CLANG_BUILTINS
    return ((volatile global uint *)parents)[run];
#else
    return atomic_or(&parents[run], 0);
#endif
}

CLF_INLINE void set_parent(global uint *parents, uint run, uint parent)
{
#if IS_ALONE
    parents[run] = parent;
#elif CLF_NVIDIA || CLF_CLANG_BUILTINS
    ((volatile global uint *)parents)[run] = parent;
#else
    atomic_xchg(&parents[run], parent);
#endif
}

/* Joins the trees of two runs, and returns false if it gave up. It always climbs from the run with
 * the later parent, and so stops where the two paths meet. It halves the paths on its way. */
CLF_INLINE bool join(global uint *parents, uint a, uint b, int max_steps)
{
    uint above_a = parent_of(parents, a), above_b = parent_of(parents, b);
    for (int step = 0; above_a != above_b; step++) {
        if (!IS_ALONE && step == max_steps)
            return false;
        const uint run = above_a > above_b ? a : b, parent = max(above_a, above_b);
        b = above_a > above_b ? b : a;
        above_b = min(above_a, above_b);
        if (IS_ALONE && parent == run) {
            parents[run] = above_b;
            return true;
        }
        if (parent == run) {
            a = atomic_cmpxchg(&parents[run], run, above_b);
            if (a == run)
                return true;
        } else {
            a = parent_of(parents, parent);
            if (a != parent)
                set_parent(parents, run, a);
        }
        above_a = parent_of(parents, a);
    }
    return true;
}

/* Points a run at its root, which it gives, and returns false if it gave up on the way. It stores
 * each step, which shortens the walks of other runs. */
CLF_INLINE bool climb(global uint *parents, uint run, int max_steps, uint *reached)
{
    /* Most parents already point at their roots, so the first step needs no test. */
    uint parent = parent_of(parents, parent_of(parents, run));
    set_parent(parents, run, parent);
    uint above = parent_of(parents, parent);
    for (int step = 0; above != parent && step < max_steps; step++) {
        parent = above;
        set_parent(parents, run, parent);
        above = parent_of(parents, parent);
    }
    *reached = parent;
    return above == parent;
}
