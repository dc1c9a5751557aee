/* Collects the facts of a Windows host, which are the CUDA driver's answers. */
#include "doctor/gather/gather.h"

#include "base/number.h"
#include "doctor/parse/parse.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/windows/win32.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

/* With no fork, the command runs itself again. This gives the child the handle to answer to. */
#define CHANNEL_VARIABLE "GPUFERRY_DOCTOR_CHANNEL"
/* Room for a reason on every pair of the most GPUs, and for a last line of our own. */
#define ANSWER_BYTES (2 * MIB)
#define LAST_LINE_BYTES 256
#define LISTEN_PAUSE_MS 5

/* A crash must not wait at a dialog. */
static LONG WINAPI end_at_once(EXCEPTION_POINTERS *crash)
{
    TerminateProcess(GetCurrentProcess(), crash->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

_Noreturn static void run_child(const char *channel, bool probe)
{
    SetUnhandledExceptionFilter(end_at_once);
    int descriptor = _open_osfhandle(strtoll(channel, NULL, 10), _O_WRONLY);
    FILE *answers = descriptor < 0 ? NULL : _fdopen(descriptor, "wb");
    if (answers)
        ask_driver(answers, probe);
    /* Without the driver's own way of ending, which may hang. */
    TerminateProcess(GetCurrentProcess(), answers ? 0 : 1);
    _Exit(1);
}

/* It has no standard handles, so it prints nothing. Closing the job ends it. */
static HANDLE start_child(HANDLE channel, HANDLE job)
{
    wchar_t program[OS_PATH_BYTES];
    wchar_t number[24];
    STARTUPINFOW startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
    PROCESS_INFORMATION child;
    if (!SetHandleInformation(channel, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) ||
        !SetEnvironmentVariableW(L"" CHANNEL_VARIABLE, _i64tow((intptr_t)channel, number, 10)) ||
        !GetModuleFileNameW(NULL, program, ARRAYSIZE(program)) ||
        !CreateProcessW(program, GetCommandLineW(), NULL, NULL, TRUE, 0, NULL, NULL, &startup,
                        &child))
        return NULL;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
        .BasicLimitInformation = {.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE}};
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job, child.hProcess);
    CloseHandle(child.hThread);
    return child.hProcess;
}

/* Returns false if the child fell silent for too long. */
static bool listen_to_child(HANDLE child, HANDLE channel, uint64_t patience_ns, char *answers,
                            size_t *length)
{
    for (uint64_t heard_ns = os_clock_ns(); os_clock_ns() - heard_ns < patience_ns;) {
        bool ended = WaitForSingleObject(child, LISTEN_PAUSE_MS) == WAIT_OBJECT_0;
        DWORD count = 0;
        while (
            *length < ANSWER_BYTES && PeekNamedPipe(channel, NULL, 0, NULL, &count, NULL) &&
            count &&
            ReadFile(channel, answers + *length, (DWORD)(ANSWER_BYTES - *length), &count, NULL)) {
            *length += count;
            heard_ns = os_clock_ns();
        }
        if (ended)
            return true;
    }
    return false;
}

static size_t collect(HANDLE child, HANDLE channel, uint64_t patience_ns, char *answers)
{
    size_t length = 0;
    DWORD status = 0;
    bool ended = listen_to_child(child, channel, patience_ns, answers, &length);
    char *last = answers + length;
    last[0] = '\0';
    if (!ended) {
        TerminateProcess(child, 1);
        snprintf(last, LAST_LINE_BYTES, "\nfailed the driver gave no answer in %g s\n",
                 (double)patience_ns / (double)OS_SECOND);
    } else if (GetExitCodeProcess(child, &status) && status) {
        snprintf(last, LAST_LINE_BYTES, "\nfailed the driver ended its process with status %#lx\n",
                 status);
    }
    return length + strlen(last);
}

static gfy_status ask_in_child(uint64_t patience_ns, struct driver_answers *driver)
{
    static char answers[ANSWER_BYTES + LAST_LINE_BYTES];
    char cause[256];
    HANDLE ours = NULL;
    HANDLE theirs = NULL;
    HANDLE job = CreateJobObjectW(NULL, NULL);
    HANDLE child = job && CreatePipe(&ours, &theirs, NULL, 0) ? start_child(theirs, job) : NULL;
    if (child)
        parse_driver_answers((struct slice){answers, collect(child, ours, patience_ns, answers)},
                             driver);
    else
        win32_describe(GetLastError(), cause, sizeof cause);
    const HANDLE handles[] = {ours, theirs, child, job};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        if (handles[i])
            CloseHandle(handles[i]);
    if (child)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "cannot start a process to ask the CUDA driver (%s)", cause);
}

gfy_status gather_facts(const struct gather_options *options, struct facts **facts)
{
    if (options->root || options->snapshot)
        return error_set(GFY_ERROR_ARGUMENT, "--root and --snapshot work only on Linux, whose "
                                             "files they read. On Windows, share --json's output");
    if (options->card_count)
        return error_set(GFY_ERROR_ARGUMENT,
                         "--card judges a card's path for RDMA, which is not available on Windows");
    const char *channel = os_process_variable(CHANNEL_VARIABLE);
    if (channel)
        run_child(channel, options->probe);
    struct facts *gathered = calloc(1, sizeof *gathered);
    if (!gathered)
        return error_no_memory("the facts of the host");
    gfy_status status = ask_in_child(options->patience_ns, &gathered->driver);
    if (status != GFY_OK) {
        free(gathered);
        return status;
    }
    gathered->system = SYSTEM_WINDOWS;
    facts_adopt_driver_gpus(gathered);
    char software[SOFTWARE_BYTES];
    parse_software((struct slice){software, ask_software(gathered, software)}, &gathered->software);
    *facts = gathered;
    return GFY_OK;
}
