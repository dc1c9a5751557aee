/* Sets of processors, and their written form. */
#include "os/cpus.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS (OS_MAX_CPUS / 64)
#define BLANKS " \t\r\n"

void os_cpus_add(struct os_cpus *cpus, size_t cpu)
{
    if (cpu < OS_MAX_CPUS)
        cpus->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

static bool has(const struct os_cpus *cpus, size_t cpu)
{
    return cpu < OS_MAX_CPUS && cpus->words[cpu / 64] >> cpu % 64 & 1;
}

size_t os_cpus_count(const struct os_cpus *cpus)
{
    size_t count = 0;
    for (size_t i = 0; i < WORDS; i++)
        for (uint64_t word = cpus->words[i]; word; word &= word - 1)
            count++;
    return count;
}

bool os_cpus_equal(const struct os_cpus *a, const struct os_cpus *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

void os_cpus_unite(struct os_cpus *cpus, const struct os_cpus *other)
{
    for (size_t i = 0; i < WORDS; i++)
        cpus->words[i] |= other->words[i];
}

void os_cpus_intersect(struct os_cpus *cpus, const struct os_cpus *other)
{
    for (size_t i = 0; i < WORDS; i++)
        cpus->words[i] &= other->words[i];
}

/* Moves past the number and the blanks on both sides of it. */
static bool read_number(const char **text, size_t *number)
{
    char *end;
    *text += strspn(*text, BLANKS);
    if (**text < '0' || **text > '9')
        return false;
    *number = strtoul(*text, &end, 10);
    *text = end + strspn(end, BLANKS);
    return *number < OS_MAX_CPUS;
}

/* Reads the number that follows `mark`, if the text begins with that. */
static bool read_suffix(const char **text, char mark, size_t *number)
{
    if (**text != mark)
        return true;
    ++*text;
    return read_number(text, number);
}

static bool read_range(const char **text, struct os_cpus *cpus)
{
    size_t first;
    if (!read_number(text, &first))
        return false;
    size_t last = first;
    size_t stride = 1;
    if (!read_suffix(text, '-', &last) || !read_suffix(text, ':', &stride) || last < first ||
        stride == 0)
        return false;
    for (size_t cpu = first; cpu <= last; cpu += stride)
        os_cpus_add(cpus, cpu);
    return true;
}

bool os_cpus_parse(const char *text, struct os_cpus *cpus)
{
    *cpus = (struct os_cpus){0};
    do {
        if (!read_range(&text, cpus))
            return false;
        text += *text == ',';
        text += strspn(text, BLANKS);
    } while (*text);
    return true;
}

struct os_cpus_text os_cpus_describe(const struct os_cpus *cpus)
{
    struct os_cpus_text list = {""};
    for (size_t cpu = 0; cpu < OS_MAX_CPUS; cpu++) {
        bool follows = cpu > 0 && has(cpus, cpu - 1);
        if (!has(cpus, cpu) || (follows && has(cpus, cpu + 1)))
            continue;
        size_t used = strlen(list.text);
        const char *mark = follows ? "-" : ",";
        snprintf(list.text + used, sizeof list.text - used, "%s%zu", used ? mark : "", cpu);
    }
    return list;
}

size_t os_cpus_usable(int numa_node)
{
    struct os_cpus cpus;
    os_cpus_of_process(&cpus);
    os_cpus_prefer_node(&cpus, numa_node);
    size_t count = os_cpus_count(&cpus);
    size_t quota = os_cpus_quota();
    if (count > quota)
        count = quota;
    return count ? count : 1;
}
