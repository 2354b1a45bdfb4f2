/* The PTX instructions that the matrix kernels need. They exist on NVIDIA's Ampere and later GPUs.
 */

/* Returns a local pointer as the 32-bit address that the instructions take. */
CLF_INLINE uint shared_address(local const void *pointer)
{
    return (uint)(size_t)pointer;
}

/* Returns `pointer + count * bytes` in one instruction, where the compiler would use up to five. */
CLF_INLINE global uchar *advance(global const void *pointer, int count, int bytes)
{
    global uchar *result;
    __asm__("mad.wide.s32 %0, %1, %2, %3;" : "=l"(result) : "r"(count), "r"(bytes), "l"(pointer));
    return result;
}

/* Returns its argument, which the compiler then treats as one value and does not take apart. */
CLF_INLINE uint as_a_whole(uint value)
{
    __asm__("" : "+r"(value));
    return value;
}

/* Returns 0, but keeps the compiler from moving what depends on it out of a loop. */
CLF_INLINE uint unknown_zero(void)
{
    uint zero;
    __asm__ volatile("mov.u32 %0, 0;" : "=r"(zero));
    return zero;
}

/* Does nothing, but makes the compiler skip the code around it by a branch. Short code is otherwise
 * always run, with its effects switched off. */
CLF_INLINE void keep_branch(void)
{
    __asm__ volatile("bar.warp.sync -1;");
}

/* Starts an asynchronous copy of 16 bytes to local memory. If `is_real` is false, nothing is read
 * and zeros arrive. */
CLF_INLINE void start_copy(uint to, global const void *from, bool is_real)
{
    __asm__ volatile("{ .reg .pred skips; setp.eq.s32 skips, %2, 0;"
                     "cp.async.cg.shared.global [%0], [%1], 16, skips; }" ::"r"(to),
                     "l"(from), "r"((int)is_real)
                     : "memory");
}

/* Waits until the copies of the whole work-group have arrived. */
CLF_INLINE void finish_copies(void)
{
    __asm__ volatile("cp.async.wait_all;" ::: "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Loads a matrix of 16x16 halves for a warp. Lane i gives the address of eight halves in row i %
 * 16: the left ones if i is below 16, and otherwise the right ones. */
CLF_INLINE uint4 load_matrix(uint address)
{
    uint a, b, c, d;
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(address));
    return (uint4)(a, b, c, d);
}

/* Loads a matrix of 16x8 halves for a warp. Lane i gives the address of row i, if i is below 16. */
CLF_INLINE uint2 load_half_matrix(uint address)
{
    uint a, b;
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                     : "=r"(a), "=r"(b)
                     : "r"(address));
    return (uint2)(a, b);
}

/* Loads two halves from a local address. */
CLF_INLINE uint load_two_halves(uint address)
{
    uint halves;
    __asm__ volatile("ld.shared.b32 %0, [%1];" : "=r"(halves) : "r"(address));
    return halves;
}

/* Returns sums (16x8) + a (16x16) * b (16x8) for a warp. Lane i holds the columns i % 4 * 2 and i %
 * 4 * 2 + 1 of the sums: those of row i / 4 in `xy`, and those of row i / 4 + 8 in `zw`. */
CLF_INLINE float4 multiply_matrices(float4 sums, uint4 a, uint2 b)
{
    float x = sums.x, y = sums.y, z = sums.z, w = sums.w;
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
    return (float4)(x, y, z, w);
}

/* Packs two floats as halves, after a ReLU if `rectifies` is true. */
CLF_INLINE uint to_halves(float2 values, bool rectifies)
{
    uint halves;
    if (rectifies)
        __asm__("cvt.rn.relu.f16x2.f32 %0, %1, %2;" : "=r"(halves) : "f"(values.y), "f"(values.x));
    else
        __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(halves) : "f"(values.y), "f"(values.x));
    return halves;
}

/* Unpacks two halves. */
CLF_INLINE float2 from_halves(uint halves)
{
    float x, y;
    __asm__("{ .reg .f16 low, high; mov.b32 {low, high}, %2;"
            "cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
            : "=f"(x), "=f"(y)
            : "r"(halves));
    return (float2)(x, y);
}

/* Returns marks + 0 * halves. That is 0 as long as all the halves are finite, and NaN ever after.
 */
CLF_INLINE uint mark_overflow(uint marks, uint halves)
{
    __asm__("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(marks) : "r"(halves), "r"(0));
    return marks;
}

CLF_INLINE uint larger_pair(uint a, uint b)
{
    __asm__("max.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

/* Returns the maxima of eight packed halves and eight others. */
CLF_INLINE uint4 larger_halves(uint4 a, uint4 b)
{
    return (uint4)(larger_pair(a.x, b.x), larger_pair(a.y, b.y), larger_pair(a.z, b.z),
                   larger_pair(a.w, b.w));
}

CLF_INLINE uint exchange_one(uint value, int mask)
{
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(mask));
    return value;
}

/* Returns the values held by the lane whose number differs from this lane's in the bits of
 * `mask`. */
CLF_INLINE uint4 exchange(uint4 values, int mask)
{
    return (uint4)(exchange_one(values.x, mask), exchange_one(values.y, mask),
                   exchange_one(values.z, mask), exchange_one(values.w, mask));
}
