/* Reads which benchmark is wanted, and how. */
#include "bench/request.h"

#include "base/amount.h"
#include "command.h"
#include "quantity.h"
#include "text.h"

#include <stdarg.h>
#include <string.h>

#define DEFAULT_BENCHMARK "copy"
#define MAX_SECTIONS 32
#define MAX_REPEATS 10000
#define MAX_WORKERS 256
#define MAX_BYTES (UINT64_C(1) << 44)

#define X(name) extern const struct bench_kind name##_bench;
#include "benchmarks.inc"
#undef X

static const struct entry {
    const char *name;
    const struct bench_kind *kind;
} entries[] = {
#define X(name) {#name, &name##_bench},
#include "benchmarks.inc"
#undef X
    {NULL, NULL}};

static const char *const benchmark_names[] = {
#define X(name) #name,
#include "benchmarks.inc"
#undef X
    NULL};

struct words {
    char text[4096];
};

static OS_PRINTF(2, 3) void append(struct words *words, const char *format, ...)
{
    size_t used = strlen(words->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words->text + used, sizeof words->text - used, format, arguments);
    va_end(arguments);
}

static bool is_on_request(const struct bench_kind *kind, size_t section)
{
    return kind->on_request && strcmp(kind->on_request, kind->sections[section].name) == 0;
}

static void describe(struct words *words)
{
    append(words,
           "Times gpuferry beside the plain driver and the limit set by pinned memory, taking\n"
           "turns within one run, and verifies every byte.\n\n"
           "Benchmarks (" DEFAULT_BENCHMARK " by default), each with its sections:");
    for (const struct entry *entry = entries; entry->name; entry++) {
        const struct bench_kind *kind = entry->kind;
        append(words, "\n  %s %-*s %s\n%14s", entry->name, (int)(10 - strlen(entry->name)),
               kind->operand ? kind->operand : "", kind->summary, "");
        for (size_t i = 0; kind->sections[i].name; i++)
            append(words, "%s%s%s", i ? ", " : "", kind->sections[i].name,
                   is_on_request(kind, i) ? " (on request)" : "");
    }
}

static const struct entry *find_entry(const char *name)
{
    const struct entry *entry = entries;
    while (entry->name && strcmp(entry->name, name) != 0)
        entry++;
    return entry->name ? entry : NULL;
}

static gfy_status read_bytes_from(const char *value, uint64_t least, uint64_t *bytes)
{
    TRY(amount_parse_bytes(value, bytes));
    if (*bytes >= least && *bytes <= MAX_BYTES)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT, "'%s' is not between %s and %s", value,
                     quantity_bytes(least).text, quantity_bytes(MAX_BYTES).text);
}

static gfy_status read_count_to(const char *value, unsigned most, uint64_t *count)
{
    TRY(amount_parse_count(value, count));
    if (*count >= 1 && *count <= most)
        return GFY_OK;
    return error_set(GFY_ERROR_ARGUMENT, "'%s' is not between 1 and %u", value, most);
}

static gfy_status read_mebibytes(const char *value, void *target)
{
    return read_bytes_from(value, MIB, target);
}

static gfy_status read_workers(const char *value, void *target)
{
    return read_count_to(value, MAX_WORKERS, target);
}

static gfy_status read_repeats(const char *value, void *target)
{
    return read_count_to(value, MAX_REPEATS, target);
}

static gfy_status read_size(const char *value, void *target)
{
    struct bench_settings *settings = target;
    uint64_t bytes = 0;
    TRY(read_bytes_from(value, 1, &bytes));
    size_t place = 0;
    while (place < settings->size_count && settings->sizes[place] < bytes)
        place++;
    if (place < settings->size_count && settings->sizes[place] == bytes)
        return GFY_OK;
    if (settings->size_count == BENCH_MAX_SIZES)
        return error_set(GFY_ERROR_ARGUMENT, "there are more than %d sizes", BENCH_MAX_SIZES);
    for (size_t i = settings->size_count++; i > place; i--)
        settings->sizes[i] = settings->sizes[i - 1];
    settings->sizes[place] = bytes;
    return GFY_OK;
}

static gfy_status read_sizes(const char *value, void *target)
{
    return option_each(value, read_size, target);
}

/* Sections can be looked up only once the benchmark is known, so their lists are kept till then. */
static gfy_status keep_sections(const char *value, void *target)
{
    append(target, ",%s", value);
    return GFY_OK;
}

static gfy_status read_section(const char *value, void *target)
{
    struct bench_request *request = target;
    const char *names[MAX_SECTIONS + 1] = {0};
    for (size_t i = 0; i < MAX_SECTIONS && request->kind->sections[i].name; i++)
        names[i] = request->kind->sections[i].name;
    size_t index = 0;
    TRY(option_choose(value, names, &index));
    request->sections |= UINT32_C(1) << index;
    return GFY_OK;
}

static int read_operands(char **operands, const char *sections, struct bench_request *request)
{
    request->name = operands[0] ? operands[0] : DEFAULT_BENCHMARK;
    const struct entry *entry = find_entry(request->name);
    if (!entry) {
        struct text_guess guess = {.typed = request->name};
        for (entry = entries; entry->name; entry++)
            text_guess_offer(&guess, "", entry->name);
        return command_misused("bench", "there is no benchmark '%s'%s", request->name,
                               guess.advice);
    }
    request->kind = entry->kind;
    request->settings.operand = operands[0] ? operands[1] : NULL;
    if (entry->kind->operand && !request->settings.operand)
        return command_misused("bench", "an argument is missing: gpuferry bench %s %s", entry->name,
                               entry->kind->operand);
    if (!entry->kind->operand && request->settings.operand)
        return command_misused("bench", "unexpected argument '%s'", request->settings.operand);
    for (size_t i = 0; entry->kind->sections[i].name; i++)
        if (request->all || (!*sections && !is_on_request(entry->kind, i)))
            request->sections |= UINT32_C(1) << i;
    if (*sections && option_each(sections, read_section, request) != GFY_OK)
        return command_misused("bench", "--only: %s", gfy_last_error());
    return OPTIONS_PARSED;
}

static const struct option_rule *options_of_benchmark(char **argv)
{
    for (; *argv; argv++)
        if (find_entry(*argv))
            return find_entry(*argv)->kind->options;
    return NULL;
}

int bench_request_parse(int argc, char **argv, struct bench_request *request)
{
    struct bench_settings *settings = &request->settings;
    struct words sections = {""};
    struct words description = {""};
    describe(&description);
    const struct option_rule rules[] = {
        {"quick", NULL, "smaller sizes and fewer repeats", option_flag, &settings->quick},
        {"json", NULL, "print one JSON document", option_flag, &request->json},
        {"svg", "FILE", "also draw the rates as a chart", option_text, &request->svg_path},
        {"targets", NULL, "also hold the figures to the project's targets", option_flag,
         &request->targets},
        {"only", "LIST", "run these sections alone", keep_sections, &sections},
        {"all", NULL, "run the sections on request too", option_flag, &request->all},
        {"sizes", "LIST", "the sizes for a section that runs over sizes", read_sizes, settings},
        {"largest", "SIZE", "cut every other size down to this", read_mebibytes,
         &settings->largest_bytes},
        {"repeats", "N", "time each contender N times", read_repeats, &settings->repeats},
        {"no-baseline", NULL, "leave out the driver's slow path", option_flag,
         &settings->no_baseline},
        {"lend", NULL, "wait in gfy_wait, not in cuStreamSynchronize", option_flag,
         &settings->lend},
        {"gpu", "N", "use this GPU (default: 0)", option_count, &settings->gpu},
        {"workers", "N", "the engine's copying threads", read_workers, &settings->workers},
        {"staging", "SIZE", "the engine's cap on pinned memory", read_mebibytes,
         &settings->staging_bytes},
        {0}};
    const struct usage usage = {
        .name = "bench",
        .synopsis = "[BENCHMARK] [OPTIONS]",
        .description = description.text,
        .examples = "gpuferry bench --quick\n"
                    "gpuferry bench copy --only sweep --svg copy.svg\n"
                    "gpuferry bench copy --only sweep --sizes 16M,1G --workers 4 --no-baseline",
        .options = rules,
        .more_options = options_of_benchmark(argv + 1),
        .first_operands = benchmark_names,
        .max_operands = 2};
    int status = options_parse(&usage, argc, argv);
    return status == OPTIONS_PARSED ? read_operands(argv + 1, sections.text, request) : status;
}
