#include "report/export/html/page.h"

#include "report/export/export.h"

/* The build puts these into the program, so that a page needs nothing else. */
static const char page_style[] =
#include "report/export/html/page_style.inc"
	;
static const char page_script[] =
#include "report/export/html/page_script.inc"
	;

enum { LARGEST_PAGE = 4900000, MOST_REMARK_BYTES = 50000 };

struct request html_request(const struct html_page *page, uint32_t keeps)
{
	struct request request = request_for_totals(page->request, keeps);
	request.view.has_margins = true;
	return request;
}

void html_add_limit(struct html_page *page, const char *fmt, ...)
{
	AUTO_FREE char *sentence = FORMAT_ARGS(fmt);
	buffer_text(&page->limits, "<li>");
	put_html(&page->limits, sentence, LONGEST_SENTENCE);
	buffer_byte(&page->limits, '\n');
}

static void html_page_clear(struct html_page *page)
{
	buffer_clear(&page->title);
	buffer_clear(&page->facts);
	buffer_clear(&page->answer);
	buffer_clear(&page->tables);
	buffer_clear(&page->limits);
	buffer_clear(&page->data);
}

/* Past the first few they are folded away, so that they do not bury the figures. */
static void put_remarks(struct buffer *text, const struct diagnostics *diagnostics)
{
	enum { IN_THE_OPEN = 3 };
	const size_t start = text->count;
	const uint32_t count = diagnostics_count(diagnostics);
	uint32_t shown = 0;
	for (; shown < count && text->count - start < MOST_REMARK_BYTES; shown++) {
		if (shown == IN_THE_OPEN)
			buffer_printf(text, "<details><summary>%u more</summary>", count - shown);
		buffer_text(text, "<p class=\"remark\">");
		put_html(text, diagnostics_line(diagnostics, shown), LONGEST_SENTENCE);
		buffer_text(text, "</p>\n");
	}
	if (shown < count)
		buffer_text(text, "<p class=\"remark\">rep prints the rest.</p>");
	if (shown > IN_THE_OPEN)
		buffer_text(text, "</details>\n");
}

static void put_document(struct buffer *text, struct html_page *page)
{
	const char *title = buffer_string(&page->title);
	buffer_printf(text,
		      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		      "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		      "<link rel=\"icon\" href=\"data:,\">\n<title>%s</title>\n<style>%s</style>\n"
		      "</head><body><header><h1>%s</h1>\n",
		      title, page_style, title);
	buffer_printf(text, "%s<dl>%s</dl>\n", buffer_string(&page->answer),
		      buffer_string(&page->facts));
	put_remarks(text, &page->inputs->diagnostics);
	buffer_printf(text,
		      "</header>\n<noscript><p class=\"remark\">Charts and rankings need "
		      "JavaScript.</p></noscript>\n<main>%s",
		      buffer_string(&page->tables));
	if (page->limits.count)
		buffer_printf(text,
			      "<section id=\"limits\"><h2>What was merged or left out</h2><ul>%s"
			      "</ul></section>\n",
			      buffer_string(&page->limits));
	buffer_printf(text,
		      "</main>\n<script type=\"application/json\" id=\"data\">{%s}</script>\n"
		      "<script type=\"module\">%s</script>\n</body></html>\n",
		      buffer_string(&page->data), page_script);
}

struct error *export_html(struct inputs *inputs, const struct request *request,
			  const struct outfile *file)
{
	SCOPED(html_page) page = { .inputs = inputs, .request = request };
	SCOPED(out) out = { .fd = file->fd };
	TRY(html_add_summary(&page));
	html_add_topdown(&page);
	put_document(&out.text, &page);
	TRY(html_add_explorer(&page, LARGEST_PAGE - out.text.count));
	out.text.count = 0;
	put_document(&out.text, &page);
	return out_flush(&out);
}
