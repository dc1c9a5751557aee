/* windows.h, and conversion between the library's UTF-8 and Windows' UTF-16. */
#ifndef OS_WINDOWS_WIN32_H
#define OS_WINDOWS_WIN32_H

#include <stddef.h>
#include <stdint.h>
#include <windows.h>

static inline HANDLE win32_handle(intptr_t number)
{
    return (HANDLE)number; /* NOLINT(performance-no-int-to-ptr) */
}

/* These return memory for win32_free, or NULL with the cause in GetLastError. */
wchar_t *win32_widen(const char *text);
char *win32_narrow(const wchar_t *text);
/* Absolute, and in the form that may be longer than MAX_PATH where it must be. */
wchar_t *win32_path(const char *path);
void *win32_allocate(size_t bytes);
/* Leaves GetLastError as it is. */
void win32_free(void *memory);

/* Cuts the text short, at a whole character, if it does not fit. */
void win32_narrow_into(const wchar_t *text, char *narrow, size_t narrow_bytes);
/* The system's message for an error, with no full stop. */
void win32_describe(DWORD error, char *text, size_t text_bytes);

#endif
