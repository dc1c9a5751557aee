/* gpuferry capture: reads the command line, and sees the run through. */
#include "capture/convert_options.h"
#include "capture/take.h"
#include "command.h"
#include "options.h"
#include "progress.h"

#include <stdlib.h>

static gfy_status read_positive(const char *value, void *target)
{
    TRY(option_count(value, target));
    return *(uint64_t *)target ? GFY_OK : error_set(GFY_ERROR_ARGUMENT, "it must be 1 or more");
}

static gfy_status read_duration(const char *value, void *target)
{
    TRY(option_duration(value, target));
    return *(uint64_t *)target ? GFY_OK : error_set(GFY_ERROR_ARGUMENT, "it must be more than 0");
}

static gfy_status read_destination(const char *value, void *target)
{
    size_t index;
    TRY(option_choose(value, take_destinations, &index));
    *(enum take_destination *)target = (enum take_destination)index;
    return GFY_OK;
}

static gfy_status read_host(const char *value, void *target)
{
    (void)value;
    return read_destination("host", target);
}

static int read_request(int argc, char **argv, struct take_request *request)
{
    const struct option_rule rules[] = {
        {"frames", "N", "stop after so many frames", read_positive, &request->frames},
        {"duration", "TIME", "stop after so long", read_duration, &request->duration_ns},
        {"record", "NAME", "write the frames to NAME.raw, and a row for each to NAME.csv",
         option_text, &request->record_name},
        {"png", "FILE", "save the last good frame, read back from the GPU", option_text,
         &request->png_path},
        {"output", "FILE", "write the good frames' pixels back to back; - is standard output",
         option_text, &request->output_path},
        {"convert", "TO",
         "gray8, gray16, rgb8 or bgr8; or planes of floats: rgbf16,\n"
         "rgbf32, bgrf16, bgrf32, grayf16 or grayf32",
         convert_read_target, &request->convert},
        {"mean", "A[,B,C]", "subtract this from each plane of floats", convert_read_means,
         request->mean},
        {"scale", "A[,B,C]", "then multiply by this, such as 1/255", convert_read_scales,
         request->scale},
        {"yuv", "HOW",
         "bt601, bt709 or bt2020, with -full for the full range\n"
         "(default: what the source says, else bt601)",
         convert_read_yuv, &request->yuv},
        {"force", NULL, "let --record, --png and --output overwrite files", option_flag,
         &request->force},
        {"json", NULL, "print one JSON document", option_flag, &request->json},
        {"list", NULL, "list the devices on this machine, or a GenTL producer's cameras",
         option_flag, &request->list},
        {"features", NULL, "list the source's features and their values", option_flag,
         &request->features},
        {"reopen", NULL, "wait for a camera that goes away, and open it again", option_flag,
         &request->reopen},
        {"newest", NULL, "skip to the newest frame when behind", option_flag, &request->newest},
        {"slots", "N", "frames in the ring (default: 8)", read_positive, &request->slots},
        {"direct", NULL, "fail unless the card writes into GPU memory", option_flag,
         &request->direct},
        {"gpu", "N", "the GPU to deliver to (default: 0)", option_count, &request->gpu},
        {"to", "WHERE", "cuda (default); vulkan, for any vendor's GPU; or host", read_destination,
         &request->to},
        {"host", NULL, "deliver to host memory, which needs no GPU", read_host, &request->to},
        {"timeout", "TIME",
         "fail if no frame comes for so long; 0 waits for ever\n"
         "(default: 10 s and three frames' time)",
         option_duration, &request->timeout_ns},
        SERVE_OPTION_RULES(&request->serve),
        {0}};
    const struct usage usage = {
        .name = "capture",
        .synopsis = "SOURCE [OPTIONS]",
        .description =
            "Brings frames into GPU memory, and shows their rate, latency and losses, until\n"
            "the source ends or Ctrl-C. SOURCE is KIND[:NAME][,key=value...]:\n\n"
            "  v4l2:/dev/video0   width, height, format, fps, io=dmabuf|userptr|mmap, any control\n"
            "  gentl:FILE.cti     device, memory=rdma, and what aravis takes\n"
            "  aravis:ADDRESS     width, height, format, fps, and any GenICam feature\n"
            "  datadev:DEVICE     bytes, dest, send\n"
            "  raw:PATH           width, height, format or bytes; pitch, fps. - is standard input\n"
            "  pattern            width, height, format or bytes; fps, frames, show=picture\n"
            "  replay:NAME        fps\n"
            "  ucx:HOST:PORT      key_file",
        .examples = "gpuferry capture pattern,width=640,height=480,fps=100 --frames 300\n"
                    "gpuferry capture v4l2:/dev/video0,format=YUYV --frames 30 --png frame.png\n"
                    "gpuferry capture aravis:192.168.1.10,ExposureTime=5000 --record first",
        .options = rules,
        .max_operands = 1};
    int status = options_parse(&usage, argc, argv);
    if (status != OPTIONS_PARSED)
        return status;
    request->source = argv[1];
    if (request->list && request->features)
        return command_misused(usage.name, "give either --list or --features");
    if ((request->list || request->features) &&
        (request->record_name || request->png_path || request->output_path))
        return command_misused(usage.name, "--list and --features write no file");
    if (!request->list && !request->source)
        return command_misused(usage.name, "name a source, such as pattern, or see the devices "
                                           "with --list");
    if (serve_check(&request->serve, request->source) != GFY_OK)
        return command_misused(usage.name, "%s", gfy_last_error());
    if (request->to == TAKE_TO_DEFAULT)
        request->to = request->serve.address && !request->direct && !request->gpu ? TAKE_TO_HOST
                                                                                  : TAKE_TO_CUDA;
    if (request->to == TAKE_TO_HOST && (request->direct || request->gpu))
        return command_misused(usage.name,
                               "--host uses no GPU, so --direct and --gpu cannot apply");
    return OPTIONS_PARSED;
}

static int see_through(struct take *take)
{
    gfy_status status = take_open(take);
    if (status == GFY_ERROR_ARGUMENT)
        return command_misused("capture", "%s", gfy_last_error());
    if (status != GFY_OK)
        return command_fail(status, take->request.json);
    report_take_start(take);
    status = take_run(take);
    progress_clear();
    report_take(take, status);
    return status == GFY_OK ? COMMAND_GOOD : command_fail(status, false);
}

static int show_list(const struct take_request *request)
{
    gfy_status status = request->list ? list_devices(request->source, request->json)
                                      : list_features(request->source, request->json);
    if (status == GFY_ERROR_ARGUMENT)
        return command_misused("capture", "%s", gfy_last_error());
    return status == GFY_OK ? COMMAND_GOOD : command_fail(status, request->json);
}

static int run(int argc, char **argv)
{
    struct take_request request = {
        .timeout_ns = TAKE_DEFAULT_TIMEOUT, .to = TAKE_TO_DEFAULT, .serve = SERVE_REQUEST_INIT};
    int exit_status = read_request(argc, argv, &request);
    if (exit_status != OPTIONS_PARSED)
        return exit_status;
    if (request.list || request.features)
        return show_list(&request);
    struct take *take = calloc(1, sizeof *take);
    if (!take)
        return command_fail(error_no_memory("a capture"), request.json);
    take->request = request;
    exit_status = see_through(take);
    gfy_status closed = take_close(take);
    free(take);
    return closed == GFY_OK || exit_status != COMMAND_GOOD ? exit_status
                                                           : command_fail(closed, false);
}

const struct command capture_command = {"bring a camera's frames into GPU memory, and record them",
                                        run};
