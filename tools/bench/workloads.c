/* What is timed, and the figures to reach. */
#include "bench.h"

#define AS_FLOAT .on_gpu = {.as_float = true}, .on_cpu = {.as_float = true}
#define FULL_HD  .width = 1920, .height = 1080

const workload workloads[] = {
    {"copy", COPY, 0, CLF_F32, 1},
    {"convolve-3", CONVOLVE, 3, CLF_F32, 1, .on_gpu = {.share_of_copy = 0.8}},
    {"convolve-7", CONVOLVE, 7, CLF_F32, 1, .on_gpu = {4}, .on_cpu = {2.5}},
    {"convolve-15", CONVOLVE, 15, CLF_F32, 1, .on_gpu = {6}},
    {"convolve-31", CONVOLVE, 31, CLF_F32, 1, .on_gpu = {6}},
    {"gaussian-2", GAUSSIAN, 2, CLF_F32, 1, .on_gpu = {6}, .on_cpu = {3}},
    {"gaussian-20", GAUSSIAN, 20, CLF_F32, 1, .on_gpu = {7}, .on_cpu = {8}},
    {"recursive-20", RECURSIVE_GAUSSIAN, 20, CLF_F32, 1},
    {"recursive-100", RECURSIVE_GAUSSIAN, 100, CLF_F32, 1},
    {"box-63", BOX, 31, CLF_F32, 1, .on_gpu = {.share_of_copy = 1.0 / 3}},
    {"box-501", BOX, 250, CLF_F32, 1},
    {"gaussian-2-3d", GAUSSIAN, 2, CLF_F32, 1, true, .on_gpu = {.share_of_copy = 1.0 / 3}},
    {"convolve-3-rgb", CONVOLVE, 3, CLF_U8, 3, AS_FLOAT},
    {"convolve-7-rgb", CONVOLVE, 7, CLF_U8, 3, AS_FLOAT},
    {"convolve-15-rgb", CONVOLVE, 15, CLF_U8, 3, AS_FLOAT},
    {"gaussian-2-rgb", GAUSSIAN, 2, CLF_U8, 3, AS_FLOAT},
    {"gaussian-20-rgb", GAUSSIAN, 20, CLF_U8, 3, AS_FLOAT},
    {"box-63-rgb", BOX, 31, CLF_U8, 3, AS_FLOAT},
    {"convolve-3-rgba", CONVOLVE, 3, CLF_U8, 4, AS_FLOAT},
    {"convolve-7-rgba", CONVOLVE, 7, CLF_U8, 4, AS_FLOAT},
    {"convolve-15-rgba", CONVOLVE, 15, CLF_U8, 4, AS_FLOAT},
    {"gaussian-2-rgba", GAUSSIAN, 2, CLF_U8, 4, AS_FLOAT},
    {"gaussian-20-rgba", GAUSSIAN, 20, CLF_U8, 4, AS_FLOAT},
    {"box-63-rgba", BOX, 31, CLF_U8, 4, AS_FLOAT},
    {"denoise-720", DENOISE, BASE_NETWORK, .width = 1280, .height = 720, .for_cpu = true,
     .on_cpu = {1.5}},
    {"denoise-720-small", DENOISE, SMALL_NETWORK, .width = 1280, .height = 720, .for_cpu = true},
    {"denoise-720-large", DENOISE, LARGE_NETWORK, .width = 1280, .height = 720, .for_cpu = true},
    {"denoise-1080", DENOISE, BASE_NETWORK, FULL_HD, .on_gpu = {2, .peer = "torch.compile"}},
    {"denoise-1080-f32", DENOISE, BASE_NETWORK, FULL_HD, .in_float = true,
     .on_gpu = {.most_seconds = 0.016}},
    {"denoise-1080-small", DENOISE, SMALL_NETWORK, FULL_HD},
    {"denoise-1080-large", DENOISE, LARGE_NETWORK, FULL_HD},
    {"denoise-512", DENOISE, BASE_NETWORK, .width = 512, .height = 512},
    {"denoise-2160", DENOISE, BASE_NETWORK, .width = 3840, .height = 2160},
    {0},
};
