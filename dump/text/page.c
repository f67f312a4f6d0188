#include "dump/text/page.h"

#include "dump/profile/utf8.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DEFAULT_WIDTH 100
#define NARROWEST_WIDTH 40
#define WIDEST_WIDTH 400
#define WIDEST_PARAGRAPH 110

static int width_of(FILE *out)
{
	const char *columns = getenv("COLUMNS");
	long width = columns ? strtol(columns, NULL, 10) : 0;
	struct winsize window;

	if (width <= 0 && ioctl(fileno(out), TIOCGWINSZ, &window) == 0)
		width = window.ws_col;
	if (width <= 0)
		return DEFAULT_WIDTH;
	return (int)fmin(WIDEST_WIDTH, fmax(NARROWEST_WIDTH, (double)width));
}

static bool wants_color(FILE *out, const char *when)
{
	const char *no_color = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	if (when && strcmp(when, "auto") != 0)
		return strcmp(when, "always") == 0;
	return isatty(fileno(out)) && !(no_color && *no_color) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

struct page page_open(FILE *out, const struct options *options)
{
	return (struct page){out, width_of(out), wants_color(out, options->color), options->top,
			     options->top > 0 || options->sort != SORT_DEFAULT};
}

size_t page_rows(const struct page *page, size_t count, size_t by_default)
{
	size_t wanted = page->top > 0 ? (size_t)page->top : by_default;

	return count < wanted ? count : wanted;
}

static void write_styled(const struct page *page, enum style style, const char *text, size_t bytes)
{
	/* Cyan stands in for green, which many cannot tell from red. */
	static const char *const codes[] = {"", "1", "2", "36", "1;31", "33"};
	bool styled = page->color && style != STYLE_PLAIN && bytes > 0;

	if (styled)
		fprintf(page->out, "\033[%sm", codes[style]);
	fwrite(text, 1, bytes, page->out);
	if (styled)
		fputs("\033[0m", page->out);
}

void page_text(const struct page *page, enum style style, const char *text)
{
	write_styled(page, style, text, strlen(text));
}

void page_heading(const struct page *page, const char *title, const char *note)
{
	fputc('\n', page->out);
	if (!note || utf8_width(title) + 2 + utf8_width(note) > page->width) {
		page_paragraph(page, STYLE_STRONG, "", title);
		if (note)
			page_paragraph(page, STYLE_FAINT, "  ", note);
		return;
	}
	page_text(page, STYLE_STRONG, title);
	fputs("  ", page->out);
	page_text(page, STYLE_FAINT, note);
	fputc('\n', page->out);
}

/* At a space, but not between two flags: what is to be copied stays on one line. */
static bool may_break(const char *text, const char *at)
{
	const char *word = at;

	while (*at == ' ' && word > text && word[-1] != ' ')
		word--;
	return !*at || (*at == ' ' && !(*word == '-' && at[1] == '-'));
}

static const char *end_of_line(const char *text, int width)
{
	const char *limit = utf8_skip(text, width);
	const char *end = limit;

	while (!may_break(text, end) && end > text)
		end--;
	if (end > text)
		return end;
	while (!may_break(text, limit))
		limit++;
	return limit;
}

void page_paragraph(const struct page *page, enum style style, const char *lead, const char *text)
{
	int indent = utf8_width(lead);
	int width = (page->width < WIDEST_PARAGRAPH ? page->width : WIDEST_PARAGRAPH) - indent;

	page_text(page, style, lead);
	for (;;) {
		const char *end = end_of_line(text, width > 0 ? width : 1);

		write_styled(page, style, text, (size_t)(end - text));
		fputc('\n', page->out);
		text = end + strspn(end, " ");
		if (!*text)
			return;
		fprintf(page->out, "%*s", indent, "");
	}
}

struct phrase say_bar(double share, int width)
{
	static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
	int length = (int)lround(fmin(1, fmax(0, share)) * width * 8);
	struct phrase bar = {""};
	char *end = bar.text;

	for (; length >= 8; length -= 8)
		end = stpcpy(end, "█");
	stpcpy(end, eighths[length]);
	return bar;
}

struct phrase say_start(const char *text, int width)
{
	if (utf8_width(text) <= width)
		return say("%s", text);
	return say("%.*s…", (int)(utf8_skip(text, width - 1) - text), text);
}
