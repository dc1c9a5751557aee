/* Frames from a GenTL camera with no Aravis, as on Windows: the program has the camera's features.
 *
 *     cc gentl_port.c $(pkg-config --cflags --libs gpuferry)
 *     ./a.out viky.cti      EMVA's simulated camera, from pip install genicam
 *
 * The two node_map_ functions stand for the vendor's GenApi. A real one loads the description, and
 * is connected to an IPort whose Read and Write call gfy_port_read and gfy_port_write. These know
 * only a few of viky.cti's registers, so do not run this on another camera.
 */
#include <gpuferry.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAMES 20
#define WIDTH 320

static void check(gfy_status status)
{
    if (status != GFY_OK) {
        fprintf(stderr, "%s\n", gfy_last_error());
        exit(1);
    }
}

/* A description in the camera has the URL local:NAME;ADDRESS;LENGTH. It is XML, or a zip of that.
 */
static char *read_description(gfy_capture *capture)
{
    const gfy_capture_info *info;
    check(gfy_capture_describe(capture, &info));
    char *numbers = strchr(info->port_url, ';');
    if (!numbers)
        return NULL;
    uint64_t address = strtoull(numbers + 1, &numbers, 16);
    size_t bytes = *numbers ? (size_t)strtoull(numbers + 1, NULL, 16) : 0;
    char *description = calloc(1, bytes + 1);
    check(gfy_port_read(capture, address, description, bytes));
    return description;
}

static int node_map_load(const char *description)
{
    return description && strstr(description, "Viky");
}

static void node_map_set(gfy_capture *capture, const char *feature, uint32_t value)
{
    static const struct {
        const char *feature;
        uint64_t address;
    } nodes[] = {{"Width", 0x50000000},
                 {"AcquisitionFrameRate", 0x50000008},
                 {"AcquisitionStart", 0x50000010},
                 {"AcquisitionStop", 0x50000014}};
    for (size_t i = 0; i < sizeof nodes / sizeof *nodes; i++)
        if (strcmp(feature, nodes[i].feature) == 0)
            check(gfy_port_write(capture, nodes[i].address, &value, sizeof value));
}

/* A kernel would go here. This fetches the frame back, and compares it with what the card wrote. */
static int arrived_whole(gfy_engine *engine, const gfy_frame *frame)
{
    void *back = malloc(frame->bytes + 1);
    check(gfy_copy(engine, back, frame->address, frame->bytes, NULL));
    check(gfy_wait(engine, NULL));
    int whole = frame->status == GFY_FRAME_GOOD && frame->image.width == WIDTH &&
                memcmp(back, frame->host, frame->bytes) == 0;
    free(back);
    return whole;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Name the file viky.cti.\n", stderr);
        return 2;
    }
    /* Stopped, so that features can be set. The slots hold `bytes`: the most PayloadSize will be.
     */
    char source[4096];
    snprintf(source, sizeof source, "gentl:%s,port=own,bytes=10MiB", argv[1]);
    gfy_capture_options options = GFY_CAPTURE_OPTIONS_INIT;
    options.stopped = 1;
    gfy_engine *engine;
    gfy_capture *capture;
    check(gfy_open(NULL, &engine));
    check(gfy_capture_open(engine, source, &options, &capture));

    char *description = read_description(capture);
    int known = node_map_load(description);
    free(description);
    if (!known) {
        fputs("This camera needs its vendor's node map.\n", stderr);
        return 1;
    }
    node_map_set(capture, "Width", WIDTH);
    node_map_set(capture, "AcquisitionFrameRate", 100);

    /* First the producer's stream, and then the camera. They stop in the opposite order. */
    check(gfy_capture_start(&capture, 1));
    node_map_set(capture, "AcquisitionStart", 1);
    int whole = 0;
    for (int i = 0; i < FRAMES; i++) {
        const gfy_frame *frame;
        check(gfy_capture_next(capture, &frame, 10000, NULL));
        whole += arrived_whole(engine, frame);
        check(gfy_capture_release(capture, frame, NULL));
    }
    node_map_set(capture, "AcquisitionStop", 1);

    printf("%d of %d frames reached the GPU\n", whole, FRAMES);
    check(gfy_capture_close(capture));
    check(gfy_close(engine));
    return whole != FRAMES;
}
