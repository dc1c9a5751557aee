#include "os/posix/proc_maps.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

/* Of a line, before its name. */
#define NUMBERS_BYTES 128
#define QUERY_BYTES offsetof(struct mapping, name)
#define QUERY_REQUEST _IOC(_IOC_READ | _IOC_WRITE, 'f', 17, QUERY_BYTES)

bool proc_maps_query(int maps, uintptr_t address, unsigned flags, struct mapping *found)
{
    memset(found, 0, QUERY_BYTES + 1);
    found->size = QUERY_BYTES;
    found->flags = flags;
    found->address = address;
    found->name_bytes = sizeof found->name;
    found->name_address = (uintptr_t)found->name;
    return ioctl(maps, QUERY_REQUEST, found) == 0;
}

uint64_t proc_take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE NAME". */
static bool parse_line(char *text, uintptr_t address, struct mapping *found)
{
    found->start = proc_take_number(&text, 16);
    found->end = proc_take_number(&text, 16);
    if (found->end <= address || strlen(text) < sizeof "rwxp")
        return false;
    found->access = (text[0] == 'r' ? MAPPING_READABLE : 0U) |
                    (text[1] == 'w' ? MAPPING_WRITABLE : 0U) |
                    (text[3] == 's' ? MAPPING_SHARED : 0U);
    text += sizeof "rwxp";
    found->offset = proc_take_number(&text, 16);
    found->major = (unsigned)proc_take_number(&text, 16);
    found->minor = (unsigned)proc_take_number(&text, 16);
    found->inode = proc_take_number(&text, 10);
    text += strspn(text, " ");
    snprintf(found->name, sizeof found->name, "%.*s", (int)strcspn(text, "\n"), text);
    return true;
}

bool proc_maps_read(FILE *maps, uintptr_t address, struct mapping *found)
{
    char line[NUMBERS_BYTES + OS_PATH_BYTES];
    bool reached = false;
    while (!reached && fgets(line, sizeof line, maps)) {
        /* Escapes can make a name longer than any path. */
        for (int next = strchr(line, '\n') ? '\n' : 0; next != '\n' && next != EOF;)
            next = getc(maps);
        reached = parse_line(line, address, found);
    }
    return reached;
}
