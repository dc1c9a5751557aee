/* Counts the copies, and prints the report as the process ends. */
#include "report.h"

#include "base/error.h"
#include "ferry.h"
#include "gpuferry/route.h"
#include "loader.h"
#include "quantity.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct tally {
    _Atomic uint64_t calls, bytes;
};

struct note {
    atomic_bool claimed, written;
    char text[ERROR_MESSAGE_BYTES];
};

/* The report goes out in one write, so that those of several processes do not mix. */
struct page {
    char text[PIPE_BUF];
    size_t length;
};

static struct {
    struct tally uploads, downloads, passed[VERDICTS];
    _Atomic uint64_t found[HOOK_SOURCES];
    struct note opening, unhooked, problem;
    _Atomic(gfy_engine *) engine;
    atomic_bool printed;
} facts;

/* The process that the facts are about, or 0 if no report is wanted. A child of vfork shares them,
 * and must keep quiet. */
static pid_t reporter;
/* The process that `gpuferry run` became, which reports even if it has nothing to tell. */
static pid_t first_process;
static const char *earlier_dlsym;
static void (*next_exit)(int);

static void count(struct tally *tally, size_t bytes)
{
    tally->calls++;
    tally->bytes += bytes;
}

void report_taken(struct hook *hook, const struct request *request)
{
    if (!reporter)
        return;
    hook->calls++;
    if (request->upload_bytes)
        count(&facts.uploads, request->upload_bytes);
    if (request->upload_bytes < request->bytes)
        count(&facts.downloads, request->bytes - request->upload_bytes);
}

void report_passed(struct hook *hook, enum verdict reason, size_t bytes)
{
    if (!reporter || ferry_inside)
        return;
    hook->calls++;
    /* A size that no copy can have would swamp the sum. */
    count(&facts.passed[reason], bytes > PTRDIFF_MAX ? 0 : bytes);
}

void report_found(enum hook_source source)
{
    facts.found[source]++;
}

static OS_PRINTF(2, 3) void keep(struct note *note, const char *format, ...)
{
    if (atomic_exchange(&note->claimed, true))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note->text, sizeof note->text, format, arguments);
    va_end(arguments);
    note->written = true;
}

void report_opened(gfy_engine *engine, bool emulated, uint64_t duration_ns)
{
    facts.engine = engine;
    keep(&facts.opening, "opened in %s%s", quantity_duration((double)duration_ns).text,
         emulated ? " on the emulated GPU" : "");
}

void report_unhooked(const char *name, const char *reason)
{
    keep(&facts.unhooked, "%s, since %s", name, reason);
}

void report_problem(const char *message)
{
    keep(&facts.problem, "%s", message);
}

static OS_PRINTF(2, 3) void add(struct page *page, const char *format, ...)
{
    size_t room = sizeof page->text - page->length;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(page->text + page->length, room, format, arguments);
    va_end(arguments);
    if (length > 0)
        page->length += size_min((size_t)length, room - 1);
}

static void add_tally(struct page *page, const char *way, const char *words,
                      const struct tally *tally)
{
    uint64_t calls = tally->calls;
    uint64_t bytes = tally->bytes;
    add(page, "  %s%s: %" PRIu64 " bytes (%s) in %" PRIu64 " call%s\n", way, words, bytes,
        quantity_bytes(bytes).text, calls, calls == 1 ? "" : "s");
}

static void add_tallies(struct page *page)
{
    static const char *const reasons[VERDICTS] = {
#define X(name, words) [VERDICT_##name] = (words),
        REASONS(X)
#undef X
    };
    add_tally(page, "uploaded", " by gpuferry", &facts.uploads);
    add_tally(page, "downloaded", " by gpuferry", &facts.downloads);
    for (size_t i = 0; i < VERDICTS; i++)
        if (facts.passed[i].calls)
            add_tally(page, "passed through, ", reasons[i], &facts.passed[i]);
}

static void add_note(struct page *page, const char *title, const struct note *note)
{
    if (note->written)
        add(page, "  %s: %s\n", title, note->text);
}

static void add_engine(struct page *page)
{
    if (!facts.opening.written) {
        add(page, "  engine: not opened\n");
        return;
    }
    add(page, "  engine: %s", facts.opening.text);
    for (gfy_route route = 0; gfy_route_name(route); route++) {
        uint64_t bytes = 0;
        if (gfy_route_bytes(facts.engine, route, &bytes) == GFY_OK && bytes)
            add(page, "; %s by the %s route", quantity_bytes(bytes).text, gfy_route_name(route));
    }
    add(page, "\n");
}

static uint64_t calls_seen(void)
{
    uint64_t calls = 0;
    for (size_t i = 0; hooks_at(i); i++)
        calls += hooks_at(i)->calls;
    return calls;
}

static void add_hooks(struct page *page)
{
    const char *separator = "  calls: ";
    for (size_t i = 0; hooks_at(i); i++) {
        uint64_t calls = hooks_at(i)->calls;
        if (calls) {
            add(page, "%s%" PRIu64 " %s", separator, calls, hooks_at(i)->symbol);
            separator = ", ";
        }
    }
    add(page,
        "%s  entry points hooked: %" PRIu64 " linked, %" PRIu64 " from dlsym, %" PRIu64
        " from cuGetProcAddress\n",
        calls_seen() ? "\n" : "", (uint64_t)facts.found[HOOK_LINKED],
        (uint64_t)facts.found[HOOK_DLSYM], (uint64_t)facts.found[HOOK_GET_PROC_ADDRESS]);
}

static void print(void)
{
    bool has_copied = calls_seen() != 0;
    bool is_shadowed = earlier_dlsym && !facts.found[HOOK_DLSYM];
    if (reporter != getpid() || (!has_copied && !is_shadowed && reporter != first_process) ||
        atomic_exchange(&facts.printed, true))
        return;
    static struct page page;
    page.length = 0;
    add(&page, "gpuferry: report for %s (process %d)\n", program_invocation_short_name, reporter);
    if (has_copied) {
        add_tallies(&page);
        add_engine(&page);
    } else {
        add(&page, "  no copy was seen in this process\n");
    }
    add_note(&page, "first problem", &facts.problem);
    add_hooks(&page);
    add_note(&page, "not hooked", &facts.unhooked);
    if (is_shadowed)
        add(&page,
            "  not hooked: what the program finds with dlsym, as the CUDA runtime does, since %s "
            "wraps dlsym first. Put gpuferry's library before it in LD_PRELOAD\n",
            earlier_dlsym);
    while (write(STDERR_FILENO, page.text, page.length) < 0 && errno == EINTR)
        continue;
}

static void start_afresh_in_child(void)
{
    reporter = getpid();
    memset(&facts, 0, sizeof facts);
    for (size_t i = 0; hooks_at(i); i++)
        hooks_at(i)->calls = 0;
}

__attribute__((constructor)) static void start(void)
{
    next_exit = (void (*)(int))loader_function(loader_next("_exit"));
    const char *wanted = os_process_variable("GPUFERRY_REPORT");
    if (!wanted || strcmp(wanted, "0") == 0)
        return;
    const char *first = os_process_variable("GPUFERRY_REPORT_PROCESS");
    first_process = first ? (pid_t)strtol(first, NULL, 10) : 0;
    earlier_dlsym = loader_earlier_dlsym();
    reporter = getpid();
    pthread_atfork(NULL, NULL, start_afresh_in_child);
}

__attribute__((destructor)) static void finish(void)
{
    if (reporter)
        print();
}

/* Forked workers, such as Python's, end here and run no destructor. */
GFY_VISIBLE void _exit(int status)
{
    finish();
    if (next_exit)
        next_exit(status);
    _Exit(status);
}
