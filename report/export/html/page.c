#include "report/export/html/page.h"

#include "report/export/export.h"

/* The build puts these files into the program, so that a page needs nothing else. */
#define EMBED(symbol, path)                                                                        \
	__asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection");  \
	extern const char symbol[] __attribute__((visibility("hidden")))
EMBED(page_style, ASSETS "/page.css");
EMBED(page_script, ASSETS "/page.js");
EMBED(chart_style, DYGRAPHS_STYLE);
EMBED(chart_script, DYGRAPHS_SCRIPT);

void put_html(struct buffer *text, const char *value)
{
	SCOPED(buffer) printable = { 0 };
	put_printable(&printable, value);
	vec_each (c, &printable) {
		if (strchr("<>&\"'", *c))
			buffer_printf(text, "&#%d;", *c);
		else
			buffer_byte(text, *c);
	}
}

struct request html_request(const struct html_page *page, uint32_t keeps)
{
	struct request request = *page->request;
	request.view.keeps = keeps;
	request.view.time.has_totals = true;
	request.view.time.every_tick = false;
	request.view.time.interval_ns = 0;
	request.view.metrics.hides_events = false;
	request.view.has_margins = true;
	request.modes.compare = false;
	return request;
}

char *html_row_name(struct labels *labels, const struct row *row, bool with_place)
{
	return xstrdup(label_in_full(labels, with_place ? label_row(labels, row) : "", row));
}

static void html_page_clear(struct html_page *page)
{
	buffer_clear(&page->body);
	buffer_clear(&page->data);
	free(page->title);
}

/* A link to a source map would make a browser's tools look for another file. */
static void put_asset(struct buffer *text, const char *tag, const char *asset)
{
	const char *link = strstr(asset, "# sourceMappingURL");
	buffer_printf(text, "<%s>%.*s</%s>\n", tag,
		      link ? (int)(link - asset) - 2 : (int)strlen(asset), asset, tag);
}

static void put_document(struct buffer *text, struct html_page *page)
{
	buffer_text(text, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
			  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
			  "'none'; img-src data:; "
			  "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
			  "<meta name=\"viewport\" content=\"width=device-width, "
			  "initial-scale=1\">\n<link rel=\"icon\" href=\"data:,\">\n<title>");
	put_html(text, page->title);
	buffer_text(text, "</title>\n");
	put_asset(text, "style", chart_style);
	put_asset(text, "style", page_style);
	buffer_text(text, "</head><body><h1>");
	put_html(text, page->title);
	buffer_text(text, "</h1>\n");
	const struct diagnostics *diagnostics = &page->inputs->diagnostics;
	for (uint32_t i = 0; i < diagnostics_count(diagnostics); i++) {
		buffer_text(text, "<p class=\"remark\">");
		put_html(text, diagnostics_line(diagnostics, i));
		buffer_text(text, "</p>\n");
	}
	buffer_printf(
		text,
		"<main>%s</main>\n<script type=\"application/json\" id=\"data\">{%s}</script>\n",
		buffer_string(&page->body), buffer_string(&page->data));
	put_asset(text, "script", chart_script);
	put_asset(text, "script", page_script);
	buffer_text(text, "</body></html>\n");
}

struct error *export_html(struct inputs *inputs, const struct request *request,
			  const struct outfile *file)
{
	if (!*chart_script)
		return error_new(ERROR_INPUT, "this rep was built without the dygraphs library; "
					      "install libjs-dygraphs, and build again");
	SCOPED(html_page) page = { .inputs = inputs, .request = request };
	TRY(html_add_summary(&page));
	html_add_comparison(&page);
	html_add_topdown(&page);
	html_add_threads(&page);
	html_add_regions(&page);
	TRY(html_add_timelines(&page));
	TRY(html_add_heat_map(&page));
	SCOPED(out) out = { .fd = file->fd };
	put_document(&out.text, &page);
	return out_flush(&out);
}
