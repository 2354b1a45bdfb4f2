/* A renderer's loop. Its own cl_mem is filtered in place on the device, ordered by events. */
#include <clfilter/opencl.h>

#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 640, HEIGHT = 360, SAMPLES = WIDTH * HEIGHT * 3, FRAMES = 3 };

typedef struct renderer {
    cl_context context;
    cl_command_queue drawing, filtering;
    cl_mem light, screen;
} renderer;

static void check(cl_int code)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", code);
        exit(EXIT_FAILURE);
    }
}

static renderer start_renderer(void)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int code;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    renderer r = {clCreateContext(NULL, 1, &device, NULL, NULL, &code)};
    check(code);
    r.drawing = clCreateCommandQueue(r.context, device, 0, &code);
    check(code);
    r.filtering = clCreateCommandQueue(r.context, device, 0, &code);
    check(code);
    r.light = clCreateBuffer(r.context, CL_MEM_READ_WRITE, SAMPLES * sizeof(float), NULL, &code);
    check(code);
    r.screen = clCreateBuffer(r.context, CL_MEM_READ_WRITE, SAMPLES, NULL, &code);
    check(code);
    return r;
}

static clf_status draw_frame(const renderer *r, int frame, clf_plan *plan, const clf_image *in,
                             const clf_image *out, clf_error *err)
{
    const float light = 0.1f * (float)frame; /* A fill stands in for the renderer's kernels. */
    cl_event drawn, filtered;
    check(clEnqueueFillBuffer(r->drawing, r->light, &light, sizeof light, 0, SAMPLES * sizeof light,
                              0, NULL, &drawn));
    check(clFlush(r->drawing));
    const clf_status status = clf_plan_enqueue(plan, &in, 1, &out, 1, 1, &drawn, &filtered, err);
    clReleaseEvent(drawn);
    CLF_TRY(status);

    uint8_t shown;
    check(clEnqueueReadBuffer(r->drawing, r->screen, CL_TRUE, 0, 1, &shown, 1, &filtered, NULL));
    clReleaseEvent(filtered);
    printf("frame %d: %d\n", frame, shown);
    return CLF_OK;
}

int main(void)
{
    const renderer r = start_renderer();
    clf_image in = {.type = CLF_F32, .width = WIDTH, .height = HEIGHT, .channels = 3};
    clf_image out = {.type = CLF_U8, .width = WIDTH, .height = HEIGHT, .channels = 3};
    clf_context *ctx = NULL;
    clf_plan *plan = NULL;
    clf_error err;
    bool failed = clf_context_create_on(r.filtering, NULL, &ctx, &err) ||
                  clf_buffer_wrap(ctx, r.light, &in.buffer, &err) ||
                  clf_buffer_wrap(ctx, r.screen, &out.buffer, &err) ||
                  clf_plan_from_text(ctx, "gaussian sigma=1 ! tonemap", &in, NULL, &plan, &err);
    for (int frame = 0; !failed && frame < FRAMES; frame++)
        failed = draw_frame(&r, frame, plan, &in, &out, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);

    clf_plan_destroy(&plan);
    clf_buffer_destroy(&in.buffer);
    clf_buffer_destroy(&out.buffer);
    clf_context_destroy(&ctx);
    clReleaseMemObject(r.light);
    clReleaseMemObject(r.screen);
    clReleaseCommandQueue(r.drawing);
    clReleaseCommandQueue(r.filtering);
    clReleaseContext(r.context);
    return failed;
}
