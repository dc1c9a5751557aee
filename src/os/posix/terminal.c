/* The terminal and iconv on POSIX. */
#include "os/terminal.h"

#include <iconv.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Serial lines and fresh pseudo-terminals report no width. */
#define USUAL_COLUMNS 80

size_t os_terminal_columns(FILE *stream)
{
    int descriptor = fileno(stream);
    if (!isatty(descriptor))
        return 0;
    struct winsize window = {0};
    ioctl(descriptor, TIOCGWINSZ, &window);
    return window.ws_col ? window.ws_col : USUAL_COLUMNS;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Windows replaces them */
void os_terminal_begin(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
}

FILE *os_stream_open(const char *path, const char *mode)
{
    return fopen(path, mode);
}

FILE *os_stream_take_output(void)
{
    int own = dup(STDOUT_FILENO);
    return own >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 ? fdopen(own, "wb") : NULL;
}

void os_stream_outlive_readers(void)
{
    signal(SIGPIPE, SIG_IGN);
}

size_t os_text_from_utf16(char *utf16, size_t units, bool big_endian, char *utf8)
{
    /* UCS-2 is built into glibc. UTF-16 is a gconv module, which minimal containers leave out. */
    iconv_t converter = iconv_open("UTF-8", big_endian ? "UCS-2BE" : "UCS-2LE");
    if ((intptr_t)converter == -1)
        return 0;
    size_t left = 2 * units;
    size_t room = 3 * units;
    /* iconv stops at each surrogate, which UCS-2 does not have. */
    while (iconv(converter, &utf16, &left, &utf8, &room) == (size_t)-1) {
        utf8 = mempcpy(utf8, "\xef\xbf\xbd", 3);
        room -= 3;
        utf16 += 2;
        left -= 2;
    }
    iconv_close(converter);
    return 3 * units - room;
}
