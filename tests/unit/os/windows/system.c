/* Texts, paths and pages on Windows. */
#include "support/system.h"
#include "os/pages.h"
#include "os/process.h"
#include "os/windows/win32.h"
#include "unit/cases.h"

#include <stdio.h>
#include <string.h>

static void check_path(const char *start, int zeros, const char *expected_start)
{
    char given[512];
    char expected[512];
    char found[512];
    snprintf(given, sizeof given, "%s/../b/%0*d", start, zeros, 0);
    snprintf(expected, sizeof expected, "%s\\b\\%0*d", expected_start, zeros, 0);
    wchar_t *path = win32_path(given);
    CHECK(path);
    win32_narrow_into(path, found, sizeof found);
    CHECK_STRING(found, expected);
    win32_free(path);
}

/* Wine takes a long path with no prefix, and Windows does not. */
static void only_long_paths_get_a_prefix(void)
{
    check_path("C:/a", 254, "C:");
    check_path("C:/a", 255, "\\\\?\\C:");
    check_path("//host/share/a", 1, "\\\\host\\share");
    check_path("//host/share/a", 300, "\\\\?\\UNC\\host\\share");
}

static void a_text_is_cut_between_characters(void)
{
    char text[6];
    win32_narrow_into(L"\x753b\x753b", text, sizeof text);
    CHECK_STRING(text, "\xe7\x94\xbb");
}

static void a_variable_is_utf8_and_outlives_its_change(void)
{
    system_set_variable("GPUFERRY_TEST_WORD", "\xe7\x94\xbb");
    const char *first = os_process_variable("GPUFERRY_TEST_WORD");
    CHECK(os_process_variable("GPUFERRY_TEST_WORD") == first);
    system_set_variable("GPUFERRY_TEST_WORD", "");
    CHECK(!os_process_variable("GPUFERRY_TEST_WORD"));
    CHECK_STRING(first, "\xe7\x94\xbb");
}

static void aligned_pages_give_back_their_whole_reservation(void)
{
    MEMORY_BASIC_INFORMATION region;
    char *pages = os_pages_map(3 * MIB, OS_PAGES_HUGE, -1);
    CHECK(pages && (uintptr_t)pages % OS_HUGE_PAGE_BYTES == 0 && pages[3 * MIB - 1] == 0);
    CHECK(VirtualQuery(pages, &region, sizeof region));
    os_pages_unmap(pages, 3 * MIB);
    CHECK(VirtualQuery(region.AllocationBase, &region, sizeof region) && region.State == MEM_FREE);
}

const struct test_case windows_cases[] = {
    TEST(only_long_paths_get_a_prefix),
    TEST(a_text_is_cut_between_characters),
    TEST(a_variable_is_utf8_and_outlives_its_change),
    TEST(aligned_pages_give_back_their_whole_reservation),
    TEST_END,
};
