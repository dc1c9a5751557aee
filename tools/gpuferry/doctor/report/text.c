/* Prints the verdicts and the checks for people. */
#include "doctor/report/report.h"

#include "base/number.h"
#include "doctor/parse/scan.h"
#include "os/terminal.h"
#include "text.h"

#include <string.h>

#define WIDEST_LINE 100
#define NARROWEST_LINE 60
/* Where the text begins, after a status and a name. */
#define MARGIN "                           "
/* A host with many GPUs repeats itself. --json has every finding. */
#define MAX_GOOD_FINDINGS 4
#define MAX_BAD_FINDINGS 16
#define MAX_FOLDED_ADDRESSES 15

void report_wrapped(FILE *file, const char *first, const char *later, const char *text)
{
    size_t columns = os_terminal_columns(file);
    size_t width = columns ? size_clamp(columns, NARROWEST_LINE, WIDEST_LINE) : WIDEST_LINE;
    size_t column = strlen(first);
    struct slice rest = slice_of(text);
    struct slice word;
    fputs(first, file);
    for (const char *gap = ""; scan_word(&rest, &word); gap = " ") {
        char copy[2 * SENTENCE_BYTES];
        if (*gap && column + 1 + word.length > width) {
            fprintf(file, "\n%s", later);
            column = strlen(later);
            gap = "";
        }
        slice_copy(word, copy, sizeof copy);
        fputs(gap, file);
        text_put(file, copy);
        column += strlen(gap) + word.length;
    }
    fputc('\n', file);
}

static struct heading {
    char text[sizeof MARGIN + WORD_BYTES];
} make_heading(const char *status, const char *name)
{
    struct heading heading;
    snprintf(heading.text, sizeof heading.text, "  %-8s %-15s ", status, name);
    return heading;
}

static void append(char *text, size_t text_bytes, const char *one, const char *other)
{
    size_t used = strlen(text);
    snprintf(text + used, text_bytes - used, "%s%s", one, other);
}

static bool are_alike(const struct verdict *one, const struct verdict *other)
{
    return one->card && other->card && one->outcome == other->outcome &&
           one->causes == other->causes && one->detail == other->detail;
}

/* Gives how many verdicts it has printed as one, of the `left` that begin here. */
static size_t print_verdicts(FILE *file, const struct verdict *verdict, size_t left)
{
    static const char *const titles[] = {"Fast copies", "Peer copies", "RDMA", "dma-buf"};
    char text[4 * SENTENCE_BYTES] = "";
    size_t count = 1;
    while (count < size_min(left, MAX_FOLDED_ADDRESSES + 1) && are_alike(verdict, verdict + count))
        count++;
    for (size_t i = 0; verdict->card && i < count; i++) {
        append(text, sizeof text, i ? ", card " : "From card ", verdict[i].card->address);
        if (verdict[i].gpu)
            append(text, sizeof text, " to GPU ", verdict[i].gpu->address);
    }
    append(text, sizeof text, verdict->card ? ". " : "", verdict->detail);
    const char *separator = " See ";
    for (unsigned check = 0; check < CHECK_COUNT; check++) {
        if (!(verdict->causes >> check & 1))
            continue;
        append(text, sizeof text, separator, check_id((enum check)check));
        separator = ", ";
    }
    append(text, sizeof text, verdict->causes ? "." : "", "");
    report_wrapped(file,
                   make_heading(outcome_name(verdict->outcome), titles[verdict->capability]).text,
                   MARGIN, text);
    return count;
}

/* Whether two findings say the same of two devices. */
static bool repeats(const struct finding *one, const struct finding *other)
{
    if (one->check != other->check || one->status != other->status || !one->subject ||
        !other->subject)
        return false;
    const char *here = strstr(one->seen, one->subject->address);
    const char *there = strstr(other->seen, other->subject->address);
    return here && there && here - one->seen == there - other->seen &&
           strncmp(one->seen, other->seen, (size_t)(here - one->seen)) == 0 &&
           strcmp(here + strlen(one->subject->address), there + strlen(other->subject->address)) ==
               0;
}

/* Whether an earlier finding stands for this one. */
static bool is_folded(const struct finding *finding, const struct finding *const *shown,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (repeats(shown[i], finding))
            return true;
    return false;
}

/* With the other devices of which the same was found. */
static void print_folded(FILE *file, const char *heading, const struct judgement *judgement,
                         const struct finding *finding)
{
    char text[4 * SENTENCE_BYTES] = "";
    char rest[WORD_BYTES + 8] = "";
    size_t count = 0;
    append(text, sizeof text, finding->seen, "");
    const struct finding *end = judgement->findings + judgement->finding_count;
    for (const struct finding *later = finding + 1; later < end; later++)
        if (repeats(finding, later) && count++ < MAX_FOLDED_ADDRESSES)
            append(text, sizeof text, count == 1 ? " Likewise " : ", ", later->subject->address);
    if (count > MAX_FOLDED_ADDRESSES)
        snprintf(rest, sizeof rest, " and %zu more", count - MAX_FOLDED_ADDRESSES);
    append(text, sizeof text, rest, count ? "." : "");
    report_wrapped(file, heading, MARGIN, text);
}

/* The worst come first. */
static void print_findings(FILE *file, const struct judgement *judgement, enum check check)
{
    enum status worst = judgement->statuses[check];
    struct heading heading = make_heading(status_name(worst), check_id(check));
    const struct finding *shown[MAX_BAD_FINDINGS];
    size_t count = 0;
    size_t left_out = 0;
    for (int status = (int)worst; status >= 0; status--) {
        size_t most = status > STATUS_OK ? MAX_BAD_FINDINGS : MAX_GOOD_FINDINGS;
        for (size_t i = 0; i < judgement->finding_count; i++) {
            const struct finding *finding = &judgement->findings[i];
            if (finding->check != check || (int)finding->status != status ||
                is_folded(finding, shown, count))
                continue;
            if (count >= most) {
                left_out++;
                continue;
            }
            print_folded(file, count ? MARGIN : heading.text, judgement, finding);
            shown[count++] = finding;
        }
    }
    if (left_out > 0)
        fprintf(file, MARGIN "And %zu more, which --json lists.\n", left_out);
}

static void print_check(FILE *file, const struct judgement *judgement, enum check check)
{
    print_findings(file, judgement, check);
    if (judgement->statuses[check] <= STATUS_OK)
        return;
    report_wrapped(file, MARGIN "Why: ", MARGIN "     ", check_reason(check));
    for (size_t i = 0; i < judgement->finding_count; i++) {
        const struct finding *finding = &judgement->findings[i];
        if (finding->check == check && judgement_first_advises(judgement, finding))
            report_wrapped(file, MARGIN "Fix: ", MARGIN "     ", finding->advice->fix);
    }
}

static bool has_scripted_fix(const struct judgement *judgement)
{
    for (size_t i = 0; i < judgement->finding_count; i++) {
        const struct finding *finding = &judgement->findings[i];
        if (finding->status > STATUS_OK && finding->advice->remedy != REMEDY_BY_HAND)
            return true;
    }
    return false;
}

void report_text(FILE *file, const struct judgement *judgement)
{
    const struct facts *facts = judgement->facts;
    fprintf(file, "Verdicts%s%s\n", facts->from_snapshot ? " on the snapshot" : "",
            facts->virtual_machine == ANSWER_YES ? " (a virtual machine)" : "");
    for (size_t i = 0; i < judgement->verdict_count;)
        i += print_verdicts(file, &judgement->verdicts[i], judgement->verdict_count - i);
    fputs("\nChecks\n", file);
    for (int check = 0; check < CHECK_COUNT; check++)
        print_check(file, judgement, (enum check)check);
    report_tree(file, judgement);
    if (has_scripted_fix(judgement))
        fputs("\nWith --plan, the doctor prints these fixes as a script.\n", file);
}
