/* Undoes what an editor or a trip through Windows does to a text file of a snapshot. */
#include "doctor/parse/parse.h"

#include "base/word.h"
#include "doctor/parse/keep.h"

/* Mail and web pages make no-break spaces of spaces, and some editors end lines with CR alone. */
static size_t plain_blanks(char *contents, struct slice text)
{
    char carriage_return = memchr(text.start, '\n', text.length) ? '\r' : '\n';
    size_t kept = 0;
    while (text.length > 0) {
        if (scan_prefix(&text, "\xc2\xa0")) {
            contents[kept++] = ' ';
        } else if (scan_prefix(&text, "\r")) {
            contents[kept++] = carriage_return;
        } else {
            contents[kept++] = *text.start++;
            text.length--;
        }
    }
    return kept;
}

size_t mend_text(char *contents, size_t length)
{
    struct slice text = {contents, length};
    bool big_endian = slice_starts(text, "\xfe\xff");
    if (big_endian || slice_starts(text, "\xff\xfe")) {
        /* The kernel's files are ASCII, so nothing is lost. A failure leaves the text empty. */
        text = (struct slice){contents + 2, length - 2};
        word_narrow_utf16(contents + 2, &text.length, big_endian, '?');
    }
    scan_prefix(&text, "\xef\xbb\xbf");
    text = (struct slice){contents, plain_blanks(contents, text)};

    struct slice line;
    size_t kept = 0;
    while (scan_line(&text, &line))
        if (slice_trim(line).length > 0)
            kept = keep_line(contents, kept, slice_trim(line));
    return keep(contents, kept, slice_trim(text));
}
