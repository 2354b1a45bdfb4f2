/* The PTX instructions that conv_matrix.cl needs. They exist on NVIDIA's Ampere and later GPUs. */

/* Returns a local pointer as the 32-bit address that the instructions take. */
CLF_INLINE uint shared_address(local const void *pointer)
{
    return (uint)(size_t)pointer;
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

/* Returns the maxima of four pairs of packed halves. */
CLF_INLINE uint2 larger_halves(uint2 a, uint2 b)
{
    uint x, y;
    __asm__("max.f16x2 %0, %1, %2;" : "=r"(x) : "r"(a.x), "r"(b.x));
    __asm__("max.f16x2 %0, %1, %2;" : "=r"(y) : "r"(a.y), "r"(b.y));
    return (uint2)(x, y);
}

/* Returns the value held by the lane whose number differs from this lane's in the bits of
 * `mask`. */
CLF_INLINE uint2 exchange(uint2 value, int mask)
{
    uint x = value.x, y = value.y;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(x) : "r"(mask));
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(y) : "r"(mask));
    return (uint2)(x, y);
}
