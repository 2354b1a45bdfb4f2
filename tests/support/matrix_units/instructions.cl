/* Stands in for plugins/common/nn/matrix/ptx.cl, with each instruction written from NVIDIA's PTX
 * manual. It also defines the few built-in functions that the matrix kernels call. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define BUILT_IN __attribute__((overloadable))
#define LANE     (warps_item() % 32)

size_t warps_item(void);
size_t warps_group(uint dimension);
void warps_barrier(void);
const void *warps_gather(const void *own, size_t bytes);

float expf(float value);

/* warps.c has these four instructions. */
uint shared_address(local const void *pointer);
void start_copy(uint to, global const void *from, bool is_real);
void finish_copies(void);
uint load_two_halves(uint address);

// clang-format off
BUILT_IN size_t (get_local_id)(uint dimension) { return warps_item(); }
BUILT_IN size_t (get_group_id)(uint dimension) { return warps_group(dimension); }
BUILT_IN size_t get_global_offset(uint dimension) { return 0; }
BUILT_IN void barrier(cl_mem_fence_flags flags) { warps_barrier(); }
BUILT_IN int min(int a, int b) { return a < b ? a : b; }
BUILT_IN uint min(uint a, uint b) { return a < b ? a : b; }
BUILT_IN int2 min(int2 a, int2 b) { return a < b ? a : b; }
BUILT_IN int max(int a, int b) { return a < b ? b : a; }
BUILT_IN float4 exp(float4 a) { return (float4)(expf(a.x), expf(a.y), expf(a.z), expf(a.w)); }
// clang-format on

static global uchar *advance(global const void *pointer, int count, int bytes)
{
    return (global uchar *)pointer + (long)count * bytes;
}

#define as_a_whole(value) (value)
#define unknown_zero()    0
#define keep_branch()

/* Eight lanes give the rows of each 8x8 matrix, and four lanes share each row. */
static uint load_block(const uint *addresses, int block)
{
    return load_two_halves(addresses[8 * block + LANE / 4] + LANE % 4 * 4);
}

static uint4 load_matrix(uint address)
{
    const uint *all = warps_gather(&address, sizeof address);
    return (uint4)(load_block(all, 0), load_block(all, 1), load_block(all, 2), load_block(all, 3));
}

static uint2 load_half_matrix(uint address)
{
    return load_matrix(address).xy;
}

static float4 multiply_matrices(float4 sums, uint4 a, uint2 b)
{
    const float16 own = __builtin_convertvector(as_half16((uint8)(a, b, b)), float16);
    const float16 *all = warps_gather(&own, sizeof own);
    for (int k = 0; k < 4; k++) {
        const float16 rows = all[LANE / 4 * 4 + k];
        const float4 left = all[LANE % 4 * 8 + k].s89ab, right = all[LANE % 4 * 8 + 4 + k].s89ab;
        sums += rows.s0022 * (float4)(left.x, right.x, left.x, right.x) +
                rows.s1133 * (float4)(left.y, right.y, left.y, right.y) +
                rows.s4466 * (float4)(left.z, right.z, left.z, right.z) +
                rows.s5577 * (float4)(left.w, right.w, left.w, right.w);
    }
    return sums;
}

static uint to_halves(float2 values, bool rectifies)
{
    return as_uint(__builtin_convertvector(rectifies ? values < 0 ? 0 : values : values, half2));
}

static float2 from_halves(uint halves)
{
    return __builtin_convertvector(as_half2(halves), float2);
}

static uint mark_overflow(uint marks, uint halves)
{
    return to_halves(from_halves(halves) * 0 + from_halves(marks), false);
}

static uint4 larger_halves(uint4 a, uint4 b)
{
    const float8 x = __builtin_convertvector(as_half8(a), float8);
    const float8 y = __builtin_convertvector(as_half8(b), float8);
    return as_uint4(__builtin_convertvector(x > y || y != y ? x : y, half8));
}

static uint4 exchange(uint4 value, int mask)
{
    return ((const uint4 *)warps_gather(&value, sizeof value))[LANE ^ mask];
}
