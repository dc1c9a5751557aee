/* Decodes UTF-16 with iconv. */
#include "os/text.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>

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
