/* The console, the arguments and C streams on Windows, all in UTF-8. */
#include "os/terminal.h"

#include "os/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static UINT console_code_page;

size_t os_terminal_columns(FILE *stream)
{
    CONSOLE_SCREEN_BUFFER_INFO console;
    if (!GetConsoleScreenBufferInfo(win32_handle(_get_osfhandle(_fileno(stream))), &console))
        return 0;
    return (size_t)console.srWindow.Right - (size_t)console.srWindow.Left + 1;
}

/* The console outlives the program. */
static void restore_console(void)
{
    fflush(NULL);
    SetConsoleOutputCP(console_code_page);
}

static void prepare_output(FILE *stream)
{
    DWORD mode;
    HANDLE handle = win32_handle(_get_osfhandle(_fileno(stream)));
    if (GetConsoleMode(handle, &mode))
        SetConsoleMode(handle, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    else
        _setmode(_fileno(stream), _O_BINARY);
}

/* Reads the UTF-16 command line, since main's argv is in a code page that lacks most characters. */
static char **read_arguments(int *count)
{
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), count);
    char **words = wide ? win32_allocate(((size_t)*count + 1) * sizeof *words) : NULL;
    int done = 0;
    while (words && done < *count && (words[done] = win32_narrow(wide[done])))
        done++;
    LocalFree(wide);
    if (!words || done < *count)
        return NULL;
    words[done] = NULL;
    return words;
}

void os_terminal_begin(int *argc, char ***argv)
{
    int count = 0;
    char **words = read_arguments(&count);
    if (words) {
        *argc = count;
        *argv = words;
    }
    prepare_output(stdout);
    prepare_output(stderr);
    console_code_page = GetConsoleOutputCP();
    if (console_code_page && SetConsoleOutputCP(CP_UTF8))
        atexit(restore_console);
}

/* The oldest C library of Windows lacks "x". */
FILE *os_stream_open(const char *path, const char *mode)
{
    int flags = *mode == 'r' ? _O_RDONLY : _O_WRONLY | _O_CREAT;
    flags |= (*mode == 'w' ? _O_TRUNC : 0) | (*mode == 'a' ? _O_APPEND : 0);
    flags |= (strchr(mode, 'x') ? _O_EXCL : 0) | _O_BINARY | _O_NOINHERIT;
    wchar_t *wide = win32_path(path);
    errno = ENOENT;
    int descriptor = wide ? _wopen(wide, flags, _S_IREAD | _S_IWRITE) : -1;
    win32_free(wide);
    FILE *stream = descriptor < 0 ? NULL : _fdopen(descriptor, (char[]){*mode, 'b', '\0'});
    if (!stream && descriptor >= 0)
        _close(descriptor);
    return stream;
}

FILE *os_stream_take_output(void)
{
    int own = _dup(_fileno(stdout));
    return own >= 0 && _dup2(_fileno(stderr), _fileno(stdout)) == 0 ? _fdopen(own, "wb") : NULL;
}

void os_stream_outlive_readers(void)
{
}
