/* The harness's processes and files on Windows. */
#include "support/system.h"

#include "os/process.h"
#include "os/windows/win32.h"

#include <stdio.h>
#include <stdlib.h>

/* Holds the handle of the shared memory. */
#define SHARE_VARIABLE "GPUFERRY_TEST_SHARE"

static _Noreturn void give_up(const char *what)
{
    char cause[256];
    win32_describe(GetLastError(), cause, sizeof cause);
    fprintf(stderr, "%s: %s\n", what, cause);
    _Exit(EXIT_FAILURE);
}

void system_set_variable(const char *name, const char *value)
{
    wchar_t *wide_name = win32_widen(name);
    wchar_t *wide_value = value ? win32_widen(value) : NULL;
    SetEnvironmentVariableW(wide_name, wide_value);
    win32_free(wide_name);
    win32_free(wide_value);
}

bool system_is_child(void)
{
    return os_process_variable(SHARE_VARIABLE) != NULL;
}

static HANDLE shared_memory;

/* A crash must end the process, and not wait at a dialog or start a debugger. */
static LONG WINAPI end_at_once(EXCEPTION_POINTERS *crash)
{
    fflush(stdout);
    TerminateProcess(GetCurrentProcess(), crash->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

void *system_share(size_t bytes)
{
    const char *inherited = os_process_variable(SHARE_VARIABLE);
    SECURITY_ATTRIBUTES inheritable = {.nLength = sizeof inheritable, .bInheritHandle = TRUE};
    shared_memory = inherited ? win32_handle(strtoll(inherited, NULL, 10))
                              : CreateFileMappingW(INVALID_HANDLE_VALUE, &inheritable,
                                                   PAGE_READWRITE, 0, (DWORD)bytes, NULL);
    void *address = MapViewOfFile(shared_memory, FILE_MAP_WRITE, 0, 0, bytes);
    if (!address)
        give_up("cannot share memory with a child");
    if (inherited) {
        system_set_variable(SHARE_VARIABLE, NULL);
        SetUnhandledExceptionFilter(end_at_once);
    }
    return address;
}

/* Its members end when this process does. */
static HANDLE own_job(void)
{
    static HANDLE job;
    if (!job) {
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
            .BasicLimitInformation = {.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE}};
        job = CreateJobObjectW(NULL, NULL);
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    }
    return job;
}

/* The arguments are this process's own, so its command line serves. */
system_child system_child_start(char **arguments)
{
    char number[24];
    wchar_t program[OS_PATH_BYTES];
    snprintf(number, sizeof number, "%lld", (long long)(intptr_t)shared_memory);
    system_set_variable(SHARE_VARIABLE, number);
    GetModuleFileNameW(NULL, program, ARRAYSIZE(program));
    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    if (!CreateProcessW(program, GetCommandLineW(), NULL, NULL, TRUE, 0, NULL, NULL, &startup,
                        &child))
        give_up(arguments[0]);
    AssignProcessToJobObject(own_job(), child.hProcess);
    CloseHandle(child.hThread);
    return (system_child)child.hProcess;
}

/* An exception's code is negative, and its low half names it: 5 is an access violation. */
bool system_child_ended(system_child child, int *status)
{
    DWORD code = 0;
    if (WaitForSingleObject(win32_handle(child), 0) != WAIT_OBJECT_0)
        return false;
    GetExitCodeProcess(win32_handle(child), &code);
    CloseHandle(win32_handle(child));
    *status = code >> 31 ? -(int)LOWORD(code) : (int)code;
    return true;
}

void system_child_kill(system_child child)
{
    TerminateProcess(win32_handle(child), EXIT_FAILURE);
    WaitForSingleObject(win32_handle(child), INFINITE);
    CloseHandle(win32_handle(child));
}

void *system_map_file(size_t bytes)
{
    wchar_t folder[MAX_PATH + 1];
    wchar_t path[MAX_PATH];
    if (!GetTempPathW(ARRAYSIZE(folder), folder) || !GetTempFileNameW(folder, L"gfy", 0, path))
        return NULL;
    HANDLE file = CreateFileW(path, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                              FILE_FLAG_DELETE_ON_CLOSE, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    HANDLE mapping =
        CreateFileMappingW(file, NULL, PAGE_READWRITE, (DWORD)(bytes >> 32), (DWORD)bytes, NULL);
    void *address = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, bytes) : NULL;
    if (mapping)
        CloseHandle(mapping);
    CloseHandle(file);
    return address;
}

void system_unmap_file(void *address, size_t bytes)
{
    (void)bytes;
    UnmapViewOfFile(address);
}

size_t system_spare_heap_bytes(void)
{
    return 0;
}
