/* The readers of indexes, numbers, formats and frame numbers. */
#include "capture/format.h"
#include "capture/fuzz.h"
#include "capture/ring.h"
#include "capture/sources/name.h"
#include "support/harness.h"

#include <string.h>

#define HEADER "sequence,offset,bytes,status\n"

static struct index_reader reader;
static gfy_frame frames[4];
static uint64_t offsets[4];
static size_t frame_count;

static gfy_status read_index(const void *bytes, size_t length)
{
    struct fuzz_text text = {bytes, length};
    gfy_status status = index_begin(&reader, fuzz_fetch, &text, 10000);
    for (frame_count = 0; status == GFY_OK; frame_count += status == GFY_OK)
        status = index_read_row(&reader, &frames[frame_count], &offsets[frame_count]);
    return status;
}

static void check_the_two_frames(const void *bytes, size_t length)
{
    CHECK_STATUS(read_index(bytes, length), GFY_END);
    CHECK_EQUAL(frame_count, 2);
    CHECK(frames[0].sequence == 7 && offsets[0] == 0 && frames[0].bytes == 4096);
    CHECK(frames[1].sequence == 9 && offsets[1] == 4096 && frames[1].bytes == 5);
    CHECK(frames[0].status == GFY_FRAME_GOOD && frames[1].status == GFY_FRAME_DAMAGED);
}

static const char *const savings[] = {
    HEADER "7,0,4096,good\n9,4096,5,damaged\n",
    "\xef\xbb\xbfsequence,offset,bytes,status\r\n7,0,4096,good\r\n9,4096,5,damaged\r\n\x1a",
    HEADER "7.00E+00,0E+00,4.096e3,good\n9,4096,5,damaged\n\"#\",0",
    "sequence,offset,bytes,status\r7,0,4096,good\r9,4096,5,damaged",
    "sep=;\n\"sequence\";\"offset\";\"bytes\";\"status\"\n\"7\";\"0\";\"4096\";\"good\"\n"
    "9;4096,00;5;damaged\n;;;\n",
    "Run 5\" lens\t\t\t\n\nStatus\tBytes \t Offset\tSEQUENCE\nGOOD\t4\xc2\xa0"
    "096\t0\t7\nDamaged\t5.0\t4.096\t9\n",
    ",sequence,offset,bytes,status,note\n0,7,0,\"4,096\",good,\"a \"\"b\"\",\nc\"\n"
    "1,9,4096,5,damaged,,\n#0,1,\"2",
};

static void an_index_reads_the_same_however_it_was_saved(void)
{
    for (size_t i = 0; i < COUNT_OF(savings); i++) {
        test_note("saving %zu", i);
        check_the_two_frames(savings[i], strlen(savings[i]));
    }
}

/* Longer than two of the table's blocks. */
static uint8_t wide[3 * sizeof reader.table.block];
static size_t wide_bytes;
static bool big_endian;

static void add_units(unsigned unit, size_t count)
{
    for (; count; count--, wide_bytes += 2) {
        wide[wide_bytes + big_endian] = (uint8_t)unit;
        wide[wide_bytes + !big_endian] = (uint8_t)(unit >> 8);
    }
}

static void add_text(const char *text)
{
    while (*text)
        add_units((uint8_t)*text++, 1);
}

static void begin_wide(size_t variant)
{
    test_note("big-endian, little-endian, or little-endian with no mark: %zu", variant);
    big_endian = variant == 0;
    wide_bytes = 0;
    add_units(0xfeff, variant < 2);
    add_text(HEADER);
}

static void a_utf16_index_reads_the_same_whatever_its_comments_hold(void)
{
    for (size_t variant = 0; variant < 3; variant++) {
        begin_wide(variant);
        /* Rows that only fit if a unit counts as one letter, and surrogates at every boundary. */
        for (size_t row = 0; row < 6; row++) {
            add_text("# ");
            add_units(0x65e5, 8001);
            for (size_t i = 0; i < 4000; i++) {
                add_units(0xd83d, 1);
                add_units(0xde00, 1);
            }
            add_units(row % 2 ? 0xd800 : 0xdc00, 1);
            add_text("\n");
        }
        add_text("7,0,4");
        add_units(0xa0, 1);
        add_text("096,good\r\n9,4");
        add_units(0x202f, 1);
        add_text("096,5,damaged");
        check_the_two_frames(wide, wide_bytes);
        wide[wide_bytes] = 'x';
        check_the_two_frames(wide, wide_bytes + 1);
    }
}

static void no_utf16_unit_vanishes_from_a_number(void)
{
    for (size_t variant = 0; variant < 3; variant++) {
        begin_wide(variant);
        add_text("1");
        add_units(0xdc00, 1);
        add_text("2");
        add_units(0xd83d, 1);
        add_units(0xde00, 1);
        add_text("3");
        add_units(0xe9, 1);
        add_units(0xd800, 1);
        add_text(",0,1,good\n");
        CHECK_ERROR(read_index(wide, wide_bytes), GFY_ERROR_IO,
                    "'1?2??3?\?' is not a whole number");
    }
}

static void a_bad_index_is_refused_with_its_row(void)
{
    static const char *const refusals[][2] = {
        {"", "no header"},
        {"7,0,4096,good\n", "no header"},
        {"sequence,offset,bytes\n", "lacks the column status"},
        {"sequence,offset,bytes,status,Offset\n", "offset twice"},
        {HEADER "\n1.23457E+11,0,1,good\n",
         "row 3: column sequence: '1.23457E+11' has been rounded"},
        {HEADER "1,\"4,1E+03\",1,good\n", "row 2: column offset: '4,1E+03' has been rounded"},
        {HEADER "1234567890123450,0,1,good\n", "more than 15 digits"},
        {HEADER "1,1.000,1,good\n", "may mean 1 or 1000"},
        {HEADER "1,0,1.5,good\n", "row 2: column bytes: '1.5' is not a whole number"},
        {HEADER "#N/A,0,1,good\n", "row 2: column sequence: '#N/A' is not"},
        {HEADER "1,0,1.25E+1,good\n", "not a whole number"},
        {HEADER "1,0,1,\xd0\xa0\n", "'\xd0\xa0' is not one of"},
        {HEADER "1,-1,1,good\n", "not a whole number"},
        {HEADER "1,0,1,good\r\n2,9999,2,good\r\n", "row 3: its 2 bytes at offset 9999 lie outside"},
        {HEADER "1,0,1,fine\n", "good, damaged"},
        {HEADER "1,0,1", "row 2: column status: it is empty"},
        {HEADER "1,4,096,1,good\n", "more cells"},
        {HEADER "1,0,1,\"good\n2,1,1,good\n", "row 2 opens a quote"},
        {"sequence,offset,bytes,status,planes\n1,0,1,good,5", "at most 4 planes"},
        {"sequence,offset,bytes,status,seconds\n1,0,1,good,99999999999", "too large"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        CHECK_ERROR(read_index(refusals[i][0], strlen(refusals[i][0])), GFY_ERROR_IO,
                    refusals[i][1]);
}

static void no_number_in_a_row_has_16_digits(void)
{
    gfy_frame frame = {.sequence = UINT64_MAX, .timestamp_ns = UINT64_MAX};
    char row[INDEX_ROW_BYTES];
    index_write_row(row, &frame, 0);
    for (const char *place = row; *place; place++)
        CHECK_AT_MOST(strspn(place, "0123456789"), 15);
}

static void every_format_has_a_name_that_reads_back(void)
{
    const uint32_t awkward[] = {0,
                                GFY_FOURCC('g', 'r', 'e', 'y'),
                                GFY_FOURCC('R', 'G', 'B', 'A'),
                                GFY_FOURCC('n', 'o', 'n', 'e'),
                                GFY_FOURCC('0', 'x', '1', '2'),
                                GFY_FOURCC('=', '1', ',', '"'),
                                GFY_FOURCC('1', 'E', '1', '0')};
    for (size_t i = 0; i < COUNT_OF(awkward); i++) {
        uint32_t format;
        CHECK_OK(format_parse(format_name(awkward[i]).text, &format));
        CHECK_EQUAL(format, awkward[i]);
        CHECK(!format || strncmp(format_name(format).text, "0x", 2) == 0);
    }
    CHECK_STRING(format_name(GFY_FOURCC('Y', '1', '6', ' ')).text, "Y16");
}

static void a_source_reads_sizes_as_the_command_does(void)
{
    static const char *const spellings[] = {"1572864", "1536 KiB", "1.5M", "0x180000"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        size_t bytes = 0;
        CHECK_OK(source_read_bytes(spellings[i], &bytes));
        CHECK_EQUAL(bytes, 1572864);
    }
}

static void gaps_are_counted_whatever_the_order(void)
{
    enum {
        COUNT = 5000,
        SHUFFLED = 50
    };
    static uint64_t numbers[COUNT];
    uint64_t number = test_random() / 2;
    uint64_t gaps = 0;
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t gap = i && test_random_below(4) == 0 ? test_random_below(5) : 0;
        gaps += gap;
        number += 1 + gap;
        size_t place = i - test_random_below(i % SHUFFLED + 1);
        numbers[i] = numbers[place];
        numbers[place] = number;
    }
    struct sequence sequence = {0};
    for (size_t i = 0; i < COUNT; i++)
        sequence_note(&sequence, numbers[i]);
    CHECK_EQUAL(sequence.missed, gaps);
    /* A camera that starts again has lost nothing. */
    sequence_note(&sequence, 0);
    sequence_note(&sequence, 1);
    CHECK_EQUAL(sequence.missed, gaps);
}

static void mutate(uint8_t *text, size_t length)
{
    static const char marks[] = ",;:=\"\r\n\t .eE09#x/\xff\xa0";
    for (size_t edits = 1 + test_random_below(4); edits; edits--) {
        size_t place = test_random_below(length);
        if (test_random_below(3) == 0)
            memmove(text + place, text + test_random_below(place + 1), length - place);
        else
            text[place] = (uint8_t)marks[test_random_below(sizeof marks)];
    }
}

static void mangled_names_and_indexes_break_no_promise(void)
{
    char full[2 * INDEX_ROW_BYTES];
    gfy_frame frame = {.bytes = 6, .image = {GFY_FOURCC('N', 'V', '1', '2'), 2, 2, 0, {{0}}}};
    format_lay_out(&frame.image, 0);
    index_write_row(full + index_write_header(full), &frame, 1);
    const char *const seeds[] = {full, savings[2], savings[4], savings[6],
                                 "v4l2:/a,,b,width=640,format=0x3231564e,fps=29.97,bytes=8MiB"};
    for (size_t round = 0; round < 8000; round++) {
        uint8_t text[sizeof full];
        size_t length = strlen(seeds[round % COUNT_OF(seeds)]);
        memcpy(text, seeds[round % COUNT_OF(seeds)], length);
        mutate(text, length);
        LLVMFuzzerTestOneInput(text, length);
    }
}

static const struct test_case cases[] = {
    TEST(an_index_reads_the_same_however_it_was_saved),
    TEST(a_utf16_index_reads_the_same_whatever_its_comments_hold),
    TEST(no_utf16_unit_vanishes_from_a_number),
    TEST(a_bad_index_is_refused_with_its_row),
    TEST(no_number_in_a_row_has_16_digits),
    TEST(every_format_has_a_name_that_reads_back),
    TEST(a_source_reads_sizes_as_the_command_does),
    TEST(gaps_are_counted_whatever_the_order),
    TEST(mangled_names_and_indexes_break_no_promise),
    TEST_END,
};
TEST_MAIN(cases)
