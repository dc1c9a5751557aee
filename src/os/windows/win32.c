/* Texts and paths as Windows takes and gives them. */
#include "os/windows/win32.h"

#include "os/terminal.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define LONG_PREFIX L"\\\\?\\"
#define LONG_NETWORK_PREFIX L"\\\\?\\UNC"
#define PREFIX_ROOM 8

void *win32_allocate(size_t bytes)
{
    void *memory = HeapAlloc(GetProcessHeap(), 0, bytes);
    if (!memory)
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    return memory;
}

void win32_free(void *memory)
{
    DWORD error = GetLastError();
    if (memory)
        HeapFree(GetProcessHeap(), 0, memory);
    SetLastError(error);
}

wchar_t *win32_widen(const char *text)
{
    int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = length ? win32_allocate((size_t)length * sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, length);
    return wide;
}

char *win32_narrow(const wchar_t *text)
{
    int bytes = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = bytes ? win32_allocate((size_t)bytes) : NULL;
    if (narrow)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, bytes, NULL, NULL);
    return narrow;
}

void win32_narrow_into(const wchar_t *text, char *narrow, size_t narrow_bytes)
{
    char *whole = win32_narrow(text);
    size_t length = whole ? strlen(whole) : 0;
    if (length >= narrow_bytes)
        for (length = narrow_bytes - 1; length && (whole[length] & 0xc0) == 0x80;)
            length--;
    snprintf(narrow, length + 1, "%s", whole ? whole : "");
    win32_free(whole);
}

size_t os_text_from_utf16(char *utf16, size_t units, bool big_endian, char *utf8)
{
    wchar_t wide[OS_TEXT_MAX_UNITS];
    if (big_endian)
        _swab(utf16, (char *)wide, 2 * (int)units);
    else
        memcpy(wide, utf16, 2 * units);
    return (size_t)WideCharToMultiByte(CP_UTF8, 0, wide, (int)units, utf8, 3 * (int)units, NULL,
                                       NULL);
}

/* `path` has PREFIX_ROOM characters to spare. A prefix turns off all further parsing. */
static void allow_long(wchar_t *path, size_t length)
{
    bool on_network = path[0] == L'\\';
    if (length < MAX_PATH || (on_network && (path[2] == L'?' || path[2] == L'.')))
        return;
    const wchar_t *prefix = on_network ? LONG_NETWORK_PREFIX : LONG_PREFIX;
    wmemmove(path + wcslen(prefix), path + on_network, length + 1 - on_network);
    wmemcpy(path, prefix, wcslen(prefix));
}

wchar_t *win32_path(const char *path)
{
    wchar_t *given = win32_widen(path);
    wchar_t *full = NULL;
    DWORD room = 0;
    /* Another thread may change the current directory between two calls. */
    DWORD length = given ? GetFullPathNameW(given, 0, NULL, NULL) : 0;
    while (length && length >= room) {
        room = length + 1;
        win32_free(full);
        full = win32_allocate(((size_t)room + PREFIX_ROOM) * sizeof *full);
        length = full ? GetFullPathNameW(given, room, full, NULL) : 0;
    }
    win32_free(given);
    if (!length) {
        win32_free(full);
        if (!*path)
            SetLastError(ERROR_PATH_NOT_FOUND);
        return NULL;
    }
    allow_long(full, length);
    return full;
}

void win32_describe(DWORD error, char *text, size_t text_bytes)
{
    wchar_t words[512];
    DWORD flags =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    DWORD length = FormatMessageW(flags, NULL, error, 0, words, ARRAYSIZE(words), NULL);
    while (length && wcschr(L". \r\n", words[length - 1]))
        words[--length] = L'\0';
    if (length)
        win32_narrow_into(words, text, text_bytes);
    else
        snprintf(text, text_bytes, "Windows error %lu", error);
}
