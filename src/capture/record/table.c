/* Decodes, splits and reads the rows of a table. */
#include "capture/record/index.h"

#include "base/word.h"

#include <inttypes.h>
#include <string.h>

#define END_OF_TEXT (-1)
#define DOS_END_OF_FILE 0x1a

/* Column names and numbers are ASCII, so a UTF-16 block loses nothing by being narrowed. */
static gfy_status decode_block(struct table *table)
{
    if (table->encoding == TABLE_BYTES ||
        word_narrow_utf16((char *)table->block, &table->filled, table->encoding == TABLE_UTF16_BIG,
                          ' '))
        return GFY_OK;
    return error_no_memory("decoding UTF-16");
}

static gfy_status refill(struct table *table)
{
    table->used = table->filled = 0;
    TRY(table->fetch(table->context, table->offset, table->block, sizeof table->block,
                     &table->filled));
    table->offset += table->filled;
    return decode_block(table);
}

static bool skip_mark(struct table *table, const char *mark)
{
    size_t length = strlen(mark);
    bool found = table->filled >= length && memcmp(table->block, mark, length) == 0;
    if (found)
        table->used = length;
    return found;
}

gfy_status table_begin(struct table *table, table_fetch *fetch, void *context)
{
    table->fetch = fetch;
    table->context = context;
    table->row = table->offset = 0;
    table->after_return = false;
    table->encoding = TABLE_BYTES;
    TRY(refill(table));
    if (skip_mark(table, "\xff\xfe") || (table->filled > 1 && table->block[0] && !table->block[1]))
        table->encoding = TABLE_UTF16_LITTLE;
    else if (skip_mark(table, "\xfe\xff"))
        table->encoding = TABLE_UTF16_BIG;
    else
        skip_mark(table, "\xef\xbb\xbf");
    if (table->encoding != TABLE_BYTES)
        table->used /= 2; /* The byte-order mark narrows to one byte. */
    return decode_block(table);
}

/* Gives every kind of line ending as one newline. */
static gfy_status read_letter(struct table *table, int *letter)
{
    bool second_half;
    do {
        if (table->used == table->filled)
            TRY(refill(table));
        *letter = table->used < table->filled ? table->block[table->used++] : END_OF_TEXT;
        second_half = table->after_return && *letter == '\n';
        table->after_return = *letter == '\r';
    } while (second_half || *letter == DOS_END_OF_FILE);
    if (*letter == '\r')
        *letter = '\n';
    return GFY_OK;
}

/* Turns the no-break space that ends the text, in UTF-8 or Latin-1, into a plain one. */
static size_t soften_space(char *text, size_t length)
{
    static const char *const spaces[] = {"\xe2\x80\xaf", "\xc2\xa0", "\xa0"};
    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++) {
        size_t bytes = strlen(spaces[i]);
        /* After another byte that is not ASCII, it may be the end of some other letter. */
        bool alone =
            length == bytes || (length > bytes && (uint8_t)text[length - bytes - 1] < 0x80);
        if (alone && memcmp(text + length - bytes, spaces[i], bytes) == 0) {
            text[length - bytes] = ' ';
            return length - bytes + 1;
        }
    }
    return length;
}

/* A quote opens only at the start of a cell, or as the second half of a doubled one. */
static bool opens_quote(const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    return !length || strchr(TABLE_SEPARATORS "\"", text[length - 1]);
}

/* A spreadsheet's errors, such as #N/A and #####, stand for values, and must not hide their row. */
static bool is_comment(const char *text)
{
    return text[0] == '#' && text[1] != '#' && (text[1] < 'A' || text[1] > 'Z');
}

static gfy_status refuse_row(const struct table *table, const char *why)
{
    return error_set(GFY_ERROR_IO, "row %" PRIu64 " %s", table->row, why);
}

gfy_status table_read_row(struct table *table)
{
    size_t length = 0;
    bool quoted = false;
    table->row++;
    for (int letter;;) {
        TRY(read_letter(table, &letter));
        table->text[length] = '\0';
        if (letter == END_OF_TEXT && quoted)
            return refuse_row(table, "opens a quote that is never closed");
        if (letter == END_OF_TEXT)
            return length ? GFY_OK : GFY_END;
        if (!quoted && letter == '\n')
            return GFY_OK;
        if (!letter)
            return refuse_row(table, "holds a zero byte, so it is damaged or is not text");
        if (length + 1 == sizeof table->text)
            return refuse_row(table, "is longer than 16 KiB, or opens a quote that is not closed");
        if (letter == '"' && !is_comment(table->text))
            quoted = !quoted && opens_quote(table->text, length);
        table->text[length++] = (char)letter;
        if (letter >= 0x80)
            length = soften_space(table->text, length);
    }
}

/* Copies a cell without its quotes, and returns where it ends. */
static const char *copy_cell(const char *from, char separator, char **to)
{
    from += strspn(from, " ");
    bool quoted = *from == '"';
    for (from += quoted; *from && (quoted || *from != separator); from++) {
        if (quoted && from[0] == '"' && from[1] != '"') {
            quoted = false;
            continue;
        }
        from += quoted && *from == '"';
        *(*to)++ = *from;
    }
    *(*to)++ = '\0';
    return from;
}

bool table_split(struct table *table, char separator)
{
    const char *from = table->text;
    char *to = table->cell_text;
    bool has_text = false;
    table->cell_count = 0;
    do {
        char *cell = to;
        from = copy_cell(from, separator, &to);
        cell = word_trim(cell);
        has_text |= *cell != '\0';
        table->cells[table->cell_count++] = cell;
    } while (*from++ && table->cell_count < TABLE_MAX_CELLS);
    return has_text && !is_comment(table->cells[0]);
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* Takes the groups of three that follow a number's first digits, and returns how many. */
static size_t take_groups(const char **cursor, uint64_t *number)
{
    char mark = **cursor;
    size_t groups = 0;
    for (; mark && strchr(",. '_", mark) && **cursor == mark && count_digits(*cursor + 1) == 3;
         groups++) {
        uint64_t group;
        ++*cursor;
        word_take_digits(cursor, 10, &group);
        *number = *number < TABLE_NUMBER_LIMIT ? *number * 1000 + group : *number;
    }
    return groups;
}

/* Takes the rest of a number such as 3.072E+03, if it is one. Fails if digits are missing. */
static gfy_status take_exponent(const char *cell, const char **cursor, uint64_t *number)
{
    const char *fraction = *cursor + (**cursor == '.' || **cursor == ',');
    size_t places = count_digits(fraction);
    const char *end = fraction + places;
    if (*end != 'e' && *end != 'E')
        return GFY_OK;
    uint64_t power;
    end += end[1] == '+' ? 2 : 1;
    if (!word_take_digits(&end, 10, &power))
        return GFY_OK;
    if (power > places)
        return error_set(GFY_ERROR_IO,
                         "'%s' has been rounded. Use the original index, or have the spreadsheet "
                         "show every digit before it saves",
                         cell);
    for (size_t i = 0; i < power && *number < TABLE_NUMBER_LIMIT; i++)
        *number = *number * 10 + (uint64_t)(fraction[i] - '0');
    if (strspn(fraction + power, "0") == places - power)
        *cursor = end;
    return GFY_OK;
}

gfy_status table_read_number(const char *cell, uint64_t *number)
{
    const char *cursor = cell + (*cell == '+');
    size_t digits = word_take_digits(&cursor, 10, number);
    bool ambiguous = false;
    if (digits && strpbrk(cursor, "eE")) {
        TRY(take_exponent(cell, &cursor, number));
    } else {
        bool decimal_mark = *cursor == '.' || *cursor == ',';
        size_t groups = digits && digits <= 3 && *number ? take_groups(&cursor, number) : 0;
        ambiguous = groups == 1 && decimal_mark && !*cursor && *number % 1000 == 0;
        if (*cursor == '.' || *cursor == ',')
            cursor += 1 + strspn(cursor + 1, "0");
    }
    if (!digits || *cursor)
        return error_set(GFY_ERROR_IO, "'%s' is not a whole number", cell);
    if (ambiguous)
        return error_set(GFY_ERROR_IO,
                         "'%s' may mean %" PRIu64 " or %" PRIu64 ". Save it with digits alone",
                         cell, *number / 1000, *number);
    if (*number >= TABLE_NUMBER_LIMIT)
        return error_set(GFY_ERROR_IO, "'%s' has more than 15 digits, and may have been rounded",
                         cell);
    return GFY_OK;
}
