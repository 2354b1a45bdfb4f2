/* A small renderer's use of OIDN's interface, for the sanitizers, the mocks and Windows.
 *
 *     test-oidn-host [SIZES]
 *
 * It denoises the colour in frame.raw, in place and with weights.tza, and writes result.raw. Then
 * several threads repeat that in every kind of buffer, and must get the same bytes. With SIZES, it
 * first denoises that many smaller images, each of which leaves a plan behind, and starts no
 * threads.
 */
#include "api.h"

#include "os/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The colour and the albedo lie among other passes, as in Cycles. The offsets count floats. */
enum { WIDTH = 40, HEIGHT = 24, PIXELS = WIDTH * HEIGHT, PASSES = 19, COLOR = 1, ALBEDO = 8 };
enum { THREADS = 3, MAX_WEIGHT_BYTES = 1 << 20 };

static float frame[PIXELS][PASSES], result[PIXELS][PASSES];
static char weights[MAX_WEIGHT_BYTES];
static size_t weight_bytes;

static void require(bool holds, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "%s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

static void end_on_error(void *user, oidn_error code, const char *message)
{
    (void)user;
    fprintf(stderr, "error %d: ", (int)code);
    require(false, message);
}

static size_t read_file(const char *path, void *to, size_t most)
{
    FILE *file = fopen(path, "rb");
    const size_t bytes = file ? fread(to, 1, most, file) : 0;
    if (file)
        fclose(file);
    return bytes;
}

static oidn_device *new_device(void)
{
    oidn_device *device = oidnNewDevice(OIDN_DEVICE_TYPE_CPU);
    const char *message;
    const oidn_error code = oidnGetDeviceError(NULL, &message);
    if (code)
        end_on_error(NULL, code, message);
    oidnSetDeviceErrorFunction(device, end_on_error, NULL);
    oidnCommitDevice(device);
    return device;
}

/* Queues a denoise in place, and returns the filter. The images are given by pointers into `data`,
 * or else by offsets into `buffer`. */
static oidn_filter *start(oidn_device *device, void *data, oidn_buffer *buffer, size_t height,
                          size_t color, size_t albedo, size_t passes)
{
    static const char *const names[] = {"color", "albedo", "output"};
    oidn_filter *filter = oidnNewFilter(device, "RT");
    for (size_t i = 0; i < CLF_COUNT(names); i++) {
        const size_t offset = (i == 1 ? albedo : color) * sizeof(float);
        if (data)
            oidnSetSharedFilterImage(filter, names[i], data, OIDN_FORMAT_FLOAT3, WIDTH, height,
                                     offset, passes * sizeof(float), 0);
        else
            oidnSetFilterImage(filter, names[i], buffer, OIDN_FORMAT_FLOAT3, WIDTH, height, offset,
                               passes * sizeof(float), 0);
    }
    oidnSetFilterBool(filter, "hdr", true);
    if (weight_bytes)
        oidnSetSharedFilterData(filter, "weights", weights, weight_bytes);
    oidnCommitFilter(filter);
    oidnExecuteFilterAsync(filter);
    return filter;
}

/* Denoises the top rows of the frame into `result`. The filter outlives its device's handle. */
static void denoise_rows(size_t height)
{
    memcpy(result, frame, sizeof frame);
    oidn_device *device = new_device();
    oidn_filter *filter = start(device, result, NULL, height, COLOR, ALBEDO, PASSES);
    oidnReleaseDevice(device);
    oidnReleaseFilter(filter);
}

static void repeat_interleaved(oidn_device *device, oidn_storage storage)
{
    void *copy = malloc(sizeof frame);
    oidn_buffer *buffer = oidnNewBufferWithStorage(device, sizeof frame, storage);
    oidnWriteBufferAsync(buffer, 0, sizeof frame, frame);
    oidn_filter *filter = start(device, NULL, buffer, HEIGHT, COLOR, ALBEDO, PASSES);
    oidnReadBufferAsync(buffer, 0, sizeof frame, copy);
    oidnReleaseBuffer(buffer);
    oidnSyncDevice(device);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits must be the same.
    require(copy && memcmp(copy, result, sizeof result) == 0, "an interleaved buffer differs");
    oidnReleaseFilter(filter);
    free(copy);
}

/* This has one packed image after the other, and passes them by the buffer's own pointer. */
static void repeat_packed(oidn_device *device, oidn_storage storage)
{
    float packed[2][PIXELS][3];
    for (int i = 0; i < PIXELS; i++) {
        memcpy(packed[0][i], &frame[i][COLOR], sizeof packed[0][i]);
        memcpy(packed[1][i], &frame[i][ALBEDO], sizeof packed[1][i]);
    }
    /* The buffer is large enough to be pinned. */
    oidn_buffer *buffer = oidnNewBufferWithStorage(device, 1 << 20, storage);
    oidnWriteBuffer(buffer, 0, sizeof packed, packed);
    oidn_filter *filter = start(device, oidnGetBufferData(buffer), NULL, HEIGHT, 0, 3 * PIXELS, 3);
    oidnReadBuffer(buffer, 0, sizeof packed, packed);
    for (int i = 0; i < 3 * PIXELS; i++)
        require(packed[0][i / 3][i % 3] == result[i / 3][COLOR + i % 3], "a packed buffer differs");
    oidnReleaseFilter(filter);
    oidnReleaseBuffer(buffer);
}

static void repeat(void *shared_device)
{
    for (oidn_storage storage = OIDN_STORAGE_HOST; storage <= OIDN_STORAGE_MANAGED; storage++) {
        oidn_device *own = new_device();
        repeat_interleaved(own, storage);
        repeat_packed(shared_device, storage);
        oidnReleaseDevice(own);
    }
}

int main(int argc, char **argv)
{
    require(read_file("frame.raw", frame, sizeof frame) == sizeof frame, "frame.raw is too short");
    weight_bytes = read_file("weights.tza", weights, sizeof weights);
    for (size_t rows = argc > 1 ? strtoul(argv[1], NULL, 10) : 0; rows > 0; rows--)
        denoise_rows(rows);
    denoise_rows(HEIGHT);
    FILE *file = fopen("result.raw", "wb");
    require(file && fwrite(result, sizeof result, 1, file) && !fclose(file), "cannot write");
    if (argc > 1)
        return EXIT_SUCCESS;

    oidn_device *device = new_device();
    os_thread threads[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        require(os_thread_start(&threads[i], repeat, device), "cannot start a thread");
    for (int i = 0; i < THREADS; i++)
        os_thread_join(&threads[i]);
    oidnReleaseDevice(device);
    puts(oidnGetPhysicalDeviceString(0, "name"));
    return EXIT_SUCCESS;
}
