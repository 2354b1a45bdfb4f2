/* Fuzzes the reader of a DNG's black levels, opcodes and crop, which needs no LibRaw. The maps that
 * it makes must be ones that `demosaic` and `develop` can apply. */
#include "fuzz.h"

#include "io/camera/sensor.h"

/* The filters get a mosaic of this size, which the file's tags may claim to be larger. */
enum { WIDTH = 7, HEIGHT = 6, WHITE = 4000 };

static void check_maps(const map_list *list)
{
    if (!list->maps)
        return;
    const clf_arg args[] = {{.name = "maps",
                             .numbers = list->numbers.at + MOSAIC_AXES,
                             .count = list->numbers.count - MOSAIC_AXES},
                            {.name = "white", .text = "4000"}};
    clf_graph *graph = create_graph();
    clf_node result;
    clf_error err;
    REQUIRE_OK(clf_graph_add(graph, "demosaic_correct", IN, args, 2, &result, &err), &err);
    check_plan(graph, result, true);
    clf_graph_destroy(&graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = size ? fmemopen((void *)data, size, "rb") : NULL;
    if (!file)
        return 0;
    const tag_directory mosaic = first_tag_directory(file);
    sensor s = {.layout = {.corner = {1, 2},
                           .visible = {WIDTH, HEIGHT},
                           .orientation = (int)first_tag_value(mosaic, TAG_ORIENTATION),
                           .colours = {{RED, GREEN}, {GREEN, BLUE}}},
                .white = WHITE};
    /* The reader has refused larger extents before it comes here. */
    if (first_tag_value(mosaic, TAG_WIDTH) <= UINT16_MAX &&
        first_tag_value(mosaic, TAG_HEIGHT) <= UINT16_MAX) {
        dng_place_active_area(&s.layout, mosaic);
        dng_describe(&s, mosaic, &(black_levels){.period = {1, 1}, .pattern = &(double){64}});
        clf_metadata *metadata = NULL;
        clf_error err;
        REQUIRE_OK(sensor_store(&s, &metadata, &err), &err);
        clf_metadata_destroy(&metadata);
        check_maps(&s.mosaic_maps);
        check_maps(&s.colour_maps);
    }
    sensor_free(&s);
    fclose(file);
    return 0;
}
