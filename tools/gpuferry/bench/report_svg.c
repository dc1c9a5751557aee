/* The report's rates as a chart: a panel for each table, of curves over sizes or else of bars. */
#include "bench/results.h"
#include "text.h"

#include <math.h>
#include <string.h>

/* gpuferry, the driver and pinned memory, which have the same colours in every chart too. */
#define USUAL_CONTENDERS 3

/* In pixels. Curves stand two abreast, and bars take the whole width. */
enum {
    WIDTH = 960,
    MARGIN = 24,
    HEADING_HEIGHT = 64,
    PANEL_HEADING_HEIGHT = 56,
    CURVES_HEIGHT = 220,
    AXIS_WIDTH = 32,
    AXIS_HEIGHT = 40,
    BAR_HEIGHT = 14,
    BAR_GAP = 10,
    BAR_LABEL_WIDTH = 260,
    LETTER_WIDTH = 7
};

struct colour {
    char text[24];
};

/* The columns of a table that hold a rate. */
struct panel {
    const struct report_table *table;
    size_t columns[REPORT_MAX_COLUMNS];
    struct colour colours[REPORT_MAX_COLUMNS];
    size_t series;
    double most;
    bool curves;
    double x, y;
};

/* The chart's contenders. Each one's place here gives its colour, in every panel. */
struct legend {
    size_t count;
    const char *names[USUAL_CONTENDERS + REPORT_MAX_TABLES * REPORT_MAX_COLUMNS];
};

static struct colour colour_of(struct legend *legend, const char *name)
{
    /* Okabe and Ito's colours, which colour-blind readers can tell apart. */
    static const struct colour colours[] = {{"#0072b2"}, {"#d55e00"}, {"#009e73"}, {"#cc79a7"},
                                            {"#e69f00"}, {"#56b4e9"}, {"#000000"}, {"#f0e442"}};
    size_t place = 0;
    while (place < legend->count && strcmp(legend->names[place], name) != 0)
        place++;
    if (place == legend->count)
        legend->names[legend->count++] = name;
    if (place < COUNT_OF(colours))
        return colours[place];
    /* Steps of the golden angle keep any further hues apart. */
    struct colour colour;
    snprintf(colour.text, sizeof colour.text, "hsl(%.0f,45%%,45%%)",
             fmod((double)place * 137.508, 360));
    return colour;
}

static void put_escaped(FILE *file, const char *text)
{
    while (*text) {
        uint32_t point = text_next(&text);
        if (point == TEXT_INVALID || text_is_control(point) || point == 0xfffe || point == 0xffff)
            point = 0xfffd;
        if (point > '~' || point == '<' || point == '>' || point == '&')
            fprintf(file, "&#%u;", (unsigned)point);
        else
            fputc((int)point, file);
    }
}

static void put_text(FILE *file, double x, double y, const char *attributes, const char *text)
{
    fprintf(file, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
    put_escaped(file, text);
    fputs("</text>\n", file);
}

static void put_box(FILE *file, double x, double y, double width, double height, const char *fill)
{
    fprintf(file, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n", x,
            y, width, height, fill);
}

static const struct report_cell *cell_at(const struct panel *panel, size_t row, size_t series)
{
    return &panel->table->rows[row].cells[panel->columns[series]];
}

static struct panel plan_panel(const struct report_table *table, struct legend *legend)
{
    struct panel panel = {.table = table, .curves = table->row_count > 1};
    for (size_t column = 0; column < table->column_count; column++) {
        double most = 0;
        for (size_t row = 0; row < table->row_count; row++)
            if (isfinite(table->rows[row].cells[column].value))
                most = fmax(most, table->rows[row].cells[column].value);
        if (table->columns[column].unit != BENCH_RATE || most == 0)
            continue;
        panel.colours[panel.series] = colour_of(legend, table->columns[column].name);
        panel.columns[panel.series++] = column;
        panel.most = fmax(panel.most, most);
    }
    for (size_t row = 0; row < table->row_count; row++)
        panel.curves &= table->rows[row].bytes > (row ? table->rows[row - 1].bytes : 0);
    return panel;
}

static void draw_heading(FILE *file, const struct panel *panel)
{
    put_text(file, panel->x, panel->y + 16, " font-weight=\"bold\"", panel->table->title);
    put_text(file, panel->x, panel->y + 38, "", "GB/s");
    double x = panel->x + AXIS_WIDTH + MARGIN;
    for (size_t series = 0; series < panel->series; series++) {
        const char *name = panel->table->columns[panel->columns[series]].name;
        put_box(file, x, panel->y + 29, 10, 10, panel->colours[series].text);
        put_text(file, x + 14, panel->y + 38, "", name);
        for (x += 32; *name; name++)
            x += LETTER_WIDTH;
    }
}

/* The least of 1, 2 or 5 times a power of ten that needs at most six lines. */
static double grid_step(double most)
{
    double step = pow(10, floor(log10(most / 6)));
    if (6 * step >= most)
        return step;
    if (12 * step >= most)
        return 2 * step;
    return 30 * step >= most ? 5 * step : 10 * step;
}

static double curve_x(const struct panel *panel, size_t row)
{
    const struct report_row *rows = panel->table->rows;
    double first = (double)rows[0].bytes;
    double last = (double)rows[panel->table->row_count - 1].bytes;
    double width = WIDTH / 2.0 - 3 * MARGIN - AXIS_WIDTH;
    return panel->x + AXIS_WIDTH + width * log((double)rows[row].bytes / first) / log(last / first);
}

static void draw_curves(FILE *file, const struct panel *panel)
{
    size_t rows = panel->table->row_count;
    double step = grid_step(panel->most);
    int lines = (int)ceil(panel->most / step);
    double bottom = panel->y + PANEL_HEADING_HEIGHT + CURVES_HEIGHT;
    double scale = CURVES_HEIGHT / (lines * step);
    double left = curve_x(panel, 0);
    for (int line = 0; line <= lines; line++) {
        char label[32];
        double y = bottom - line * step * scale;
        snprintf(label, sizeof label, "%g", line * step);
        put_box(file, left, y, curve_x(panel, rows - 1) - left, 1, "#ddd");
        put_text(file, left - 6, y + 4, " text-anchor=\"end\"", label);
    }
    double labelled_x = INFINITY;
    for (size_t row = rows; row-- > 0;) {
        if (labelled_x - curve_x(panel, row) < 8 * LETTER_WIDTH)
            continue;
        labelled_x = curve_x(panel, row);
        put_text(file, labelled_x, bottom + 18, " text-anchor=\"middle\"",
                 panel->table->rows[row].label);
    }
    /* Backwards, so that the first series lies on top. */
    for (size_t series = panel->series; series-- > 0;) {
        fprintf(file, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"2.5\" points=\"",
                panel->colours[series].text);
        for (size_t row = 0; row < rows; row++)
            if (isfinite(cell_at(panel, row, series)->value))
                fprintf(file, "%.1f,%.1f ", curve_x(panel, row),
                        bottom - cell_at(panel, row, series)->value * scale);
        fputs("\"/>\n", file);
    }
}

static void draw_bars(FILE *file, const struct panel *panel)
{
    double left = panel->x + BAR_LABEL_WIDTH;
    double scale = (WIDTH - 3 * MARGIN - left) / panel->most;
    double y = panel->y + PANEL_HEADING_HEIGHT;
    for (size_t row = 0; row < panel->table->row_count; row++) {
        put_text(file, left - 8, y + 11, " text-anchor=\"end\"", panel->table->rows[row].label);
        for (size_t series = 0; series < panel->series; series++) {
            const struct report_cell *cell = cell_at(panel, row, series);
            if (isfinite(cell->value)) {
                put_box(file, left, y, cell->value * scale, BAR_HEIGHT - 2,
                        panel->colours[series].text);
                put_text(file, left + cell->value * scale + 4, y + 11, "", cell->text);
            }
            y += BAR_HEIGHT;
        }
        y += BAR_GAP;
    }
}

/* Returns the height of the whole chart. */
static double place_panels(struct panel *panels, size_t count)
{
    double y = HEADING_HEIGHT;
    for (size_t i = 0; i < count; i++) {
        struct panel *panel = &panels[i];
        if (i && panel->curves && panels[i - 1].curves && panels[i - 1].x == MARGIN) {
            panel->x = WIDTH / 2.0 + MARGIN;
            panel->y = panels[i - 1].y;
            continue;
        }
        size_t bars_height = panel->table->row_count * (panel->series * BAR_HEIGHT + BAR_GAP);
        panel->x = MARGIN;
        panel->y = y;
        y += PANEL_HEADING_HEIGHT;
        y += panel->curves ? CURVES_HEIGHT + AXIS_HEIGHT : (double)bars_height + BAR_GAP;
    }
    return y;
}

void report_write_svg(const struct bench_report *report, FILE *file)
{
    struct panel panels[REPORT_MAX_TABLES];
    struct legend legend = {USUAL_CONTENDERS, {"gpuferry", "driver", "pinned"}};
    size_t count = 0;
    for (size_t i = 0; i < report->table_count; i++) {
        panels[count] = plan_panel(&report->tables[i], &legend);
        count += panels[count].series > 0;
    }
    double height = place_panels(panels, count);
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %.0f\" width=\"%d\" "
            "role=\"img\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n"
            "<title>gpuferry bench %s</title>\n",
            WIDTH, height, WIDTH, report->benchmark);
    put_box(file, 0, 0, WIDTH, height, "#fff");
    put_text(file, MARGIN, 28, " font-size=\"15\"", report->machine);
    put_text(file, MARGIN, 48, " fill=\"#666\"",
             report->emulated ? REPORT_EMULATED : "Medians of interleaved, verified transfers.");
    for (size_t i = 0; i < count; i++) {
        draw_heading(file, &panels[i]);
        (panels[i].curves ? draw_curves : draw_bars)(file, &panels[i]);
    }
    fputs("</svg>\n", file);
}
