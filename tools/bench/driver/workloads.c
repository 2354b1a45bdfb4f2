/* Lists what the benchmark times, and the figures that clfilter should reach. */
#include "workloads.h"

#include <string.h>

#define NO_PEERS .without_peers = true
#define FULL_HD  .width = 1920, .height = 1080
#define AS_FLOAT .on_gpu = {FLOAT_COST, 1}, .on_cpu = {FLOAT_COST, 1}, NO_PEERS

/* These two rows give one radius of the median's curve of time against radius. */
#define CURVE_ROW(name, radius, type)                                                              \
    {                                                                                              \
        name, MEDIAN, radius, type, 1, NO_PEERS                                                    \
    }
#define CURVE(r) CURVE_ROW("curve-u8-" #r, r, CLF_U8), CURVE_ROW("curve-f32-" #r, r, CLF_F32)

/* Pointwise stages that are fused into a Gaussian should add little to its time. */
#define FUSED(type, channels, stages)                                                              \
    FUSION, 0, type, channels, .pipeline = "gaussian sigma=2 ! " stages,                           \
                               .on_gpu = {BASELINE_COST, 1.15, FIRST_STAGE_BASELINE},              \
                               .on_cpu = {BASELINE_COST, 1.15, FIRST_STAGE_BASELINE}

/* A ten-line stencil should not be far behind the built-in convolution. */
#define NEAR_CONVOLVE                                                                              \
    .on_gpu = {BASELINE_COST, 1.3, CONVOLVE_BASELINE},                                             \
    .on_cpu = {BASELINE_COST, 2, CONVOLVE_BASELINE}, NO_PEERS
#define RESAMPLING(text) .pipeline = (text), .on_gpu = {SHARE_OF_COPY, 0.5}, .on_cpu = {LEAD, 1.2}
#define REDUCTION(text)  .pipeline = (text), .on_gpu = {SHARE_OF_READ, 0.6}, .on_cpu = {LEAD, 2}

const workload workloads[] = {
    {"copy", COPY, 0, CLF_F32, 1},
    {"read", READ, 0, CLF_F32, 1, .pipeline = "bench_read", NO_PEERS},
    {"convolve-3", CONVOLVE, 3, CLF_F32, 1, .on_gpu = {SHARE_OF_COPY, 0.8}},
    {"convolve-7", CONVOLVE, 7, CLF_F32, 1, .on_gpu = {LEAD, 4}, .on_cpu = {LEAD, 2.5}},
    {"convolve-15", CONVOLVE, 15, CLF_F32, 1, .on_gpu = {LEAD, 6}},
    {"convolve-31", CONVOLVE, 31, CLF_F32, 1, .on_gpu = {LEAD, 6}},
    {"gaussian-2", GAUSSIAN, 2, CLF_F32, 1, .on_gpu = {LEAD, 6}, .on_cpu = {LEAD, 3}},
    {"gaussian-20", GAUSSIAN, 20, CLF_F32, 1, .on_gpu = {LEAD, 7}, .on_cpu = {LEAD, 8}},
    {"recursive-20", RECURSIVE_GAUSSIAN, 20, CLF_F32, 1, NO_PEERS},
    {"recursive-100", RECURSIVE_GAUSSIAN, 100, CLF_F32, 1, NO_PEERS},
    {"box-63", BOX, 31, CLF_F32, 1, .on_gpu = {SHARE_OF_COPY, 1.0 / 3}},
    {"box-501", BOX, 250, CLF_F32, 1},
    {"gaussian-2-3d", GAUSSIAN, 2, CLF_F32, 1, .is_volume = true,
     .on_gpu = {SHARE_OF_COPY, 1.0 / 3}},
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
    {"median-3-u8", MEDIAN, 1, CLF_U8, 1, .on_gpu = {LEAD, 4}, .on_cpu = {LEAD, 3}},
    {"median-5-u8", MEDIAN, 2, CLF_U8, 1, .on_gpu = {LEAD, 5}, .on_cpu = {LEAD, 4}},
    {"median-5-f32", MEDIAN, 2, CLF_F32, 1, .on_gpu = {LEAD, 5}},
    {"median-9-u8", MEDIAN, 4, CLF_U8, 1, .on_gpu = {LEAD, 15}},
    {"median-9-f32", MEDIAN, 4, CLF_F32, 1, .on_gpu = {LEAD, 15}, .on_cpu = {LEAD, 50}},
    {"median-15-u8", MEDIAN, 7, CLF_U8, 1, .on_gpu = {LEAD, 15}, .on_cpu = {LEAD, 4}},
    {"median-15-f32", MEDIAN, 7, CLF_F32, 1, .on_gpu = {LEAD, 15}},
    {"median-3-rgb", MEDIAN, 1, CLF_U8, 3},
    {"median-5-rgb", MEDIAN, 2, CLF_U8, 3},
    {"median-9-rgb", MEDIAN, 4, CLF_U8, 3},
    {"median-15-rgb", MEDIAN, 7, CLF_U8, 3},
    {"median-3-3d", MEDIAN, 1, CLF_U16, 1, .is_volume = true, NO_PEERS},
    {"median-7-3d", MEDIAN, 3, CLF_U16, 1, .is_volume = true, NO_PEERS},
    {"median-15-3d", MEDIAN, 7, CLF_U16, 1, .is_volume = true, NO_PEERS},
    CURVE(1),
    CURVE(2),
    CURVE(3),
    CURVE(4),
    CURVE(5),
    CURVE(6),
    CURVE(7),
    CURVE(8),
    CURVE(9),
    CURVE(10),
    CURVE(15),
    CURVE(20),
    CURVE(30),
    CURVE(50),
    {"bilateral-4", BILATERAL, 4, CLF_F32, 1, .on_gpu = {LEAD, 2}, .on_cpu = {LEAD, 2}},
    {"bilateral-4-rgb", BILATERAL, 4, CLF_U8, 3},
    {"demosaic-mhc", DEMOSAIC, MHC, CLF_U16, 1, .on_gpu = {SHARE_OF_COPY, 0.75},
     .on_cpu = {LEAD, 1}},
    {"demosaic-mhc-u8", DEMOSAIC, MHC, CLF_U8, 1},
    {"demosaic-menon", DEMOSAIC, MENON, CLF_U16, 1, NO_PEERS},
    {"denoise-720", DENOISE, BASE_NETWORK, .width = 1280, .height = 720, .for_cpu = true,
     .on_cpu = {LEAD, 3}},
    {"denoise-720-small", DENOISE, SMALL_NETWORK, .width = 1280, .height = 720, .for_cpu = true},
    {"denoise-720-large", DENOISE, LARGE_NETWORK, .width = 1280, .height = 720, .for_cpu = true},
    {"denoise-1080", DENOISE, BASE_NETWORK, FULL_HD, .on_gpu = {LEAD, 3}},
    {"denoise-1080-f32", DENOISE, BASE_NETWORK, FULL_HD, .in_float = true,
     .on_gpu = {TIME_LIMIT, 0.008}},
    {"denoise-1080-small", DENOISE, SMALL_NETWORK, FULL_HD},
    {"denoise-1080-large", DENOISE, LARGE_NETWORK, FULL_HD},
    {"denoise-512", DENOISE, BASE_NETWORK, .width = 512, .height = 512,
     .on_gpu = {TIME_LIMIT, 0.00022}},
    {"denoise-2160", DENOISE, BASE_NETWORK, .width = 3840, .height = 2160},
    {"nlm-5-64", NLM, 5, .width = 64, .for_cpu = true, .on_cpu = {LEAD, 50}},
    {"nlm-5-300", NLM, 5, .width = 300, .for_cpu = true},
    {"nlm-5", NLM, 5, .width = 300, .on_gpu = {LEAD, 12, DIRECT_BASELINE}},
    {"nlm-10", NLM, 10, .width = 300, .on_gpu = {LEAD, 12, DIRECT_BASELINE}},
    {"nlm-15", NLM, 15, .width = 300, .on_gpu = {LEAD, 12, DIRECT_BASELINE}},
    {"stencil-3", STENCIL, 3, CLF_F32, 1, NEAR_CONVOLVE},
    {"stencil-5", STENCIL, 5, CLF_F32, 1, NEAR_CONVOLVE},
    {"stencil-3-rgb", STENCIL, 3, CLF_U8, 3, NEAR_CONVOLVE},
    {"stencil-5-rgb", STENCIL, 5, CLF_U8, 3, NEAR_CONVOLVE},
    {"erode-3-u8", ERODE, 1, CLF_U8, 1, .on_gpu = {SHARE_OF_COPY, 0.7}, .on_cpu = {LEAD, 1}},
    {"erode-3-u16", ERODE, 1, CLF_U16, 1, .on_gpu = {SHARE_OF_COPY, 0.7}, .on_cpu = {LEAD, 1}},
    {"erode-51-u8", ERODE, 25, CLF_U8, 1, .on_gpu = {SHARE_OF_COPY, 0.25}, .on_cpu = {LEAD, 2}},
    {"erode-51-u16", ERODE, 25, CLF_U16, 1, .on_gpu = {SHARE_OF_COPY, 0.25}, .on_cpu = {LEAD, 2}},
    {"erode-ball-25-u8", ERODE_BALL, 25, CLF_U8, 1, .on_gpu = {LEAD, 100}, .on_cpu = {LEAD, 5}},
    {"erode-ball-25-u16", ERODE_BALL, 25, CLF_U16, 1, .on_gpu = {LEAD, 100}, .on_cpu = {LEAD, 5}},
    {"rotate-30", ROTATE, 30, CLF_F32, 1, RESAMPLING("rotate degrees=30")},
    {"rotate-30-rgb", ROTATE, 30, CLF_U8, 3, RESAMPLING("rotate degrees=30")},
    {"resize-37", RESIZE, 37, CLF_F32, 1, RESAMPLING("resize scale=0.37")},
    {"resize-37-rgb", RESIZE, 37, CLF_U8, 3, RESAMPLING("resize scale=0.37")},
    {"resize-137", RESIZE, 137, CLF_F32, 1, RESAMPLING("resize scale=1.37")},
    {"resize-137-rgb", RESIZE, 137, CLF_U8, 3, RESAMPLING("resize scale=1.37")},
    {"project-max-u16", PROJECT, MAXIMUM, CLF_U16, 1, .is_volume = true,
     REDUCTION("project op=max")},
    {"project-mean", PROJECT, MEAN, CLF_F32, 1, .is_volume = true, REDUCTION("project op=mean")},
    {"stats", STATS, 0, CLF_F32, 1, REDUCTION("stats")},
    {"stats-u16", STATS, 0, CLF_U16, 1, REDUCTION("stats")},
    {"otsu", OTSU, 0, CLF_F32, 1, REDUCTION("threshold method=otsu")},
    {"otsu-u16", OTSU, 0, CLF_U16, 1, REDUCTION("threshold method=otsu")},
    {"label-3d", LABEL, 1, CLF_U8, 1, .is_volume = true, .pipeline = "label connectivity=1",
     .on_gpu = {LEAD, 2}, .on_cpu = {LEAD, 2}},
    {"fused-f32", FUSED(CLF_F32, 1, "convert scale=2 offset=-0.5 ! relu ! convert scale=255")},
    {"fused-u8",
     FUSED(CLF_F32, 1, "convert scale=2 offset=-0.5 ! relu ! convert type=u8 scale=255")},
    {"fused-tonemap", FUSED(CLF_F32, 1, "convert scale=2 offset=-0.5 ! relu ! tonemap")},
    {"fused-sharpen", FUSED(CLF_F32, 1, "expr f=2*b-a b=@in ! relu ! convert type=u8 scale=255")},
    {"fused-rgb",
     FUSED(CLF_U8, 3, "convert type=f32 offset=-16 ! relu ! convert type=u8 scale=1.2")},
    {"stream-camera", STREAM, .type = CLF_U16, .channels = 1, .width = 3840, .height = 2160,
     .pipeline = "demosaic ! convert type=u8 scale=0.0625",
     .on_gpu = {BASELINE_COST, 1.25, TRANSFERS_BASELINE}},
    {"stream-denoise", STREAM, .type = CLF_F16, .channels = 3, FULL_HD,
     .pipeline = "denoise albedo=@side normal=@third", .on_gpu = {TIME_LIMIT, 0.0025}},
    {0},
};

_Static_assert(CLF_COUNT(workloads) <= MAX_WORKLOADS, "MAX_WORKLOADS is too small");

const workload *find_workload(const char *name)
{
    for (const workload *work = workloads; work->name; work++)
        if (strcmp(work->name, name) == 0)
            return work;
    return NULL;
}

int window_side(const workload *work)
{
    enum { GAUSSIAN_RADIUS_IN_SIGMAS = 4, DEMOSAIC_SIDE = 5 };
    switch (work->operation) {
    case CONVOLVE:
    case STENCIL: return work->size;
    case GAUSSIAN:
    case RECURSIVE_GAUSSIAN: return 2 * GAUSSIAN_RADIUS_IN_SIGMAS * work->size + 1;
    case BOX:
    case MEDIAN:
    case ERODE:
    case ERODE_BALL:
    case BILATERAL:
    case NLM: return 2 * work->size + 1;
    case DEMOSAIC: return DEMOSAIC_SIDE;
    default: return 1;
    }
}

clf_image input_shape(const workload *work, bool is_gpu, int64_t shrink)
{
    enum { GPU_SIDE = 8192, GPU_VOLUME_SIDE = 512 };
    enum { CPU_WIDTH = 3840, CPU_HEIGHT = 2160, CPU_VOLUME_SIDE = 256 };
    clf_image shape = {.type = work->type, .channels = work->channels, .depth = 1};
    if (work->is_volume) {
        const bool is_large = is_gpu || work->operation == LABEL;
        shape.width = shape.height = shape.depth =
            (is_large ? GPU_VOLUME_SIDE : CPU_VOLUME_SIDE) / shrink;
    } else if (work->width) {
        shape.width = work->width / shrink;
        shape.height = work->height / shrink;
    } else {
        shape.width = (is_gpu ? GPU_SIDE : CPU_WIDTH) / shrink;
        shape.height = (is_gpu ? GPU_SIDE : CPU_HEIGHT) / shrink;
    }
    return shape;
}
