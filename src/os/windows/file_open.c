/* Opens, compares, cuts and closes files on Windows. Each has two handles, since buffering is not
 * per call. */
#include "os/pages.h"
#include "os/process.h"
#include "os/windows/handles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <winternl.h>

/* As on POSIX, others may read, write, rename and remove an open file. */
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define DEVICE_PREFIX L"\\\\.\\"
#define MAX_SECTOR_BYTES 65536

static os_error last_error(void)
{
    return (os_error)GetLastError();
}

struct os_error_text os_error_describe(os_error error)
{
    struct os_error_text described;
    const char *text = NULL;
    if (error == OS_ERROR_DIRECTORY)
        text = "it is a directory";
    else if (error == OS_ERROR_NO_OFFSETS)
        text = "it is a pipe, socket, console or raw device, and on Windows only files are served";
    else if (error == OS_ERROR_ACCESS_MODE)
        text = "it was not opened for the access asked for";
    else if (error == OS_ERROR_DESCRIPTOR_MODE)
        text = "it cannot be opened again. Open it with FILE_SHARE_READ and FILE_SHARE_WRITE";
    else if (error == ERROR_NO_UNICODE_TRANSLATION)
        text = "the path is not UTF-8";
    if (text)
        snprintf(described.text, sizeof described.text, "%s", text);
    else
        win32_describe((DWORD)error, described.text, sizeof described.text);
    return described;
}

bool os_error_is_existing(os_error error)
{
    return error == ERROR_FILE_EXISTS || error == ERROR_ALREADY_EXISTS;
}

bool os_error_is_bad_address(os_error error)
{
    return error == ERROR_NOACCESS || error == ERROR_INVALID_USER_BUFFER;
}

static DWORD access_of(unsigned flags)
{
    if (!(flags & OS_FILE_WRITE))
        return GENERIC_READ;
    return GENERIC_WRITE | (flags & OS_FILE_READ ? GENERIC_READ : FILE_READ_ATTRIBUTES);
}

/* CREATE_ALWAYS refuses a hidden file, so truncation is a step of its own. */
static DWORD disposition_of(unsigned flags)
{
    if (!(flags & OS_FILE_CREATE))
        return OPEN_EXISTING;
    return flags & OS_FILE_EXCLUSIVE ? CREATE_NEW : OPEN_ALWAYS;
}

HANDLE handle_reopen(HANDLE handle, DWORD access, DWORD flags)
{
    HANDLE again = ReOpenFile(handle, access, SHARE_ALL, flags | FILE_FLAG_OVERLAPPED);
    return again == INVALID_HANDLE_VALUE ? NULL : again;
}

/* A whole disk has the type of a file, but not its records. */
static os_error check_kind(HANDLE handle)
{
    BY_HANDLE_FILE_INFORMATION records;
    SetLastError(0);
    DWORD type = GetFileType(handle);
    if (type == FILE_TYPE_UNKNOWN && GetLastError())
        return last_error();
    if (type != FILE_TYPE_DISK || !GetFileInformationByHandle(handle, &records))
        return OS_ERROR_NO_OFFSETS;
    return records.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? OS_ERROR_DIRECTORY : 0;
}

/* A server's file has none, since its client may not keep the two kinds of I/O coherent. */
static size_t direct_alignment(HANDLE handle)
{
    FILE_REMOTE_PROTOCOL_INFO remote;
    FILE_STORAGE_INFO storage = {0};
    if (GetFileInformationByHandleEx(handle, FileRemoteProtocolInfo, &remote, sizeof remote))
        return 0;
    GetFileInformationByHandleEx(handle, FileStorageInfo, &storage, sizeof storage);
    size_t sector = storage.PhysicalBytesPerSectorForAtomicity;
    bool plausible = sector <= MAX_SECTOR_BYTES && (sector & (sector - 1)) == 0;
    return plausible && sector > os_page_bytes() ? sector : os_page_bytes();
}

/* Takes the handle, and closes it on failure. */
static os_error wrap(HANDLE handle, const char *name, unsigned flags, os_file **wrapped)
{
    size_t name_bytes = strlen(name) + 1;
    os_error error = check_kind(handle);
    os_file *file = error ? NULL : calloc(1, sizeof *file + name_bytes);
    if (!file) {
        CloseHandle(handle);
        return error ? error : ERROR_NOT_ENOUGH_MEMORY;
    }
    memcpy(file->name, name, name_bytes);
    file->buffered = handle;
    file->writable = flags & OS_FILE_WRITE;
    if (flags & OS_FILE_TRUNCATE && (error = os_file_cut(file, 0))) {
        os_file_close(file);
        return error;
    }
    size_t alignment = flags & OS_FILE_CACHED ? 0 : direct_alignment(handle);
    if (alignment)
        file->direct = handle_reopen(handle, access_of(flags), FILE_FLAG_NO_BUFFERING);
    file->direct_alignment = file->direct ? alignment : 0;
    *wrapped = file;
    return 0;
}

/* Merely opening a pipe would use up a connection. Names such as CON have this prefix by now, and
 * so may a file, as in \\.\C:\data. */
static bool names_device(const wchar_t *path)
{
    size_t length = wcslen(DEVICE_PREFIX);
    return wcsncmp(path, DEVICE_PREFIX, length) == 0 &&
           !(path[length] && wcsncmp(path + length + 1, L":\\", 2) == 0);
}

static os_error open_path(const wchar_t *path, unsigned flags, HANDLE *handle)
{
    if (names_device(path))
        return OS_ERROR_NO_OFFSETS;
    *handle = CreateFileW(path, access_of(flags), SHARE_ALL, NULL, disposition_of(flags),
                          FILE_FLAG_OVERLAPPED, NULL);
    if (*handle != INVALID_HANDLE_VALUE)
        return 0;
    os_error error = last_error();
    DWORD attributes = GetFileAttributesW(path);
    bool is_folder = attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY;
    return is_folder ? OS_ERROR_DIRECTORY : error;
}

os_error os_file_open(const char *path, unsigned flags, os_file **file)
{
    HANDLE handle = NULL;
    wchar_t *wide = win32_path(path);
    os_error error = wide ? open_path(wide, flags, &handle) : last_error();
    win32_free(wide);
    return error ? error : wrap(handle, path, flags, file);
}

static bool allows(HANDLE handle, unsigned flags)
{
    PUBLIC_OBJECT_BASIC_INFORMATION object = {0};
    ACCESS_MASK wanted = (flags & OS_FILE_READ ? (ACCESS_MASK)FILE_READ_DATA : 0) |
                         (flags & OS_FILE_WRITE ? (ACCESS_MASK)FILE_WRITE_DATA : 0);
    NtQueryObject(handle, ObjectBasicInformation, &object, sizeof object, NULL);
    return (object.GrantedAccess & wanted) == wanted;
}

static void name_handle(HANDLE handle, char name[OS_PATH_BYTES])
{
    wchar_t path[OS_PATH_BYTES / 3];
    DWORD length = GetFinalPathNameByHandleW(handle, path, ARRAYSIZE(path), 0);
    if (length && length < ARRAYSIZE(path))
        win32_narrow_into(path, name, OS_PATH_BYTES);
    else
        snprintf(name, OS_PATH_BYTES, "handle %p", handle);
}

/* A duplicate would share the caller's position, which every request moves. */
os_error os_file_adopt(intptr_t descriptor, unsigned flags, os_file **file)
{
    HANDLE theirs = win32_handle(descriptor);
    os_error error = descriptor > 0 ? check_kind(theirs) : ERROR_INVALID_HANDLE;
    if (error)
        return error;
    if (!allows(theirs, flags))
        return OS_ERROR_ACCESS_MODE;
    HANDLE ours = handle_reopen(theirs, access_of(flags), 0);
    if (!ours)
        return GetLastError() == ERROR_SHARING_VIOLATION ? OS_ERROR_DESCRIPTOR_MODE : last_error();
    char name[OS_PATH_BYTES];
    name_handle(theirs, name);
    return wrap(ours, name, flags, file);
}

os_error os_file_close(os_file *file)
{
    if (!file)
        return 0;
    os_error direct = !file->direct || CloseHandle(file->direct) ? 0 : last_error();
    os_error buffered = CloseHandle(file->buffered) ? 0 : last_error();
    free(file);
    return direct ? direct : buffered;
}

const char *os_file_name(const os_file *file)
{
    return file->name;
}

os_error os_file_size(os_file *file, uint64_t *bytes)
{
    LARGE_INTEGER size;
    if (!GetFileSizeEx(file->buffered, &size))
        return last_error();
    *bytes = (uint64_t)size.QuadPart;
    return 0;
}

os_error os_file_cut(os_file *file, uint64_t bytes)
{
    FILE_END_OF_FILE_INFO end = {.EndOfFile = {.QuadPart = (LONGLONG)bytes}};
    bool cut = SetFileInformationByHandle(file->buffered, FileEndOfFileInfo, &end, sizeof end);
    return cut ? 0 : last_error();
}

bool os_file_is_same(os_file *a, os_file *b)
{
    BY_HANDLE_FILE_INFORMATION first;
    BY_HANDLE_FILE_INFORMATION second;
    return GetFileInformationByHandle(a->buffered, &first) &&
           GetFileInformationByHandle(b->buffered, &second) &&
           first.dwVolumeSerialNumber == second.dwVolumeSerialNumber &&
           first.nFileIndexHigh == second.nFileIndexHigh &&
           first.nFileIndexLow == second.nFileIndexLow;
}

os_error os_file_remove(const char *path)
{
    wchar_t *wide = win32_path(path);
    os_error error = wide && DeleteFileW(wide) ? 0 : last_error();
    win32_free(wide);
    return error;
}
