#include "report/browse/reading.h"

#include "common/text.h"

struct error *reading_find_files(struct reading *reading, const struct inquiry *inquiry)
{
	return files_find(inquiry->files, &reading->pool, &reading->inputs.origins);
}

struct error *reading_open(struct reading *reading, struct request request)
{
	TRY(query_open(&reading->inputs, &request, &reading->query));
	labels_start(&reading->labels, reading->query);
	return NULL;
}

uint32_t reading_column_of(struct reading *reading, const struct row *row)
{
	const uint32_t id[] = { row->measure, row->formula };
	const uint32_t known = intern_find(&reading->column_ids, id, sizeof(id));
	if (known != NONE || !state_has_value(row->state))
		return known;
	const struct query *query = reading->query;
	const struct formula *formula = query_formula(query, row);
	struct row bare = *row;
	if (view_keeps_cgroups(query_view(query)))
		bare.cgroup = ID_ABSENT;
	vec_push(
		&reading->columns,
		{ .name = pool_strdup(&reading->pool, label_in_full(&reading->labels, "", &bare)),
		  .unit = label_unit(formula, row->unit),
		  .is_rate = !formula && !(query_measure(query, row)->event.flags & EVENT_SNAPSHOT),
		  .leaves_out_idle =
			  formula && formula->builtin && formula->builtin->leaves_out_idle });
	return intern_add(&reading->column_ids, id, sizeof(id));
}

void answer_put_printable(struct buffer *answer, const char *text)
{
	AUTO_FREE char *printable = text_escape(text, ESCAPE_LINE);
	answer_put_text(answer, printable);
}

void answer_keep(struct cursor *answer, struct buffer *bytes)
{
	bytes->count = 0;
	buffer_put(bytes, answer->data, answer->size);
	answer->data = bytes->at;
}

void reading_clear(struct reading *reading)
{
	labels_clear(&reading->labels);
	query_cleanup(&reading->query);
	inputs_clear(&reading->inputs);
	intern_clear(&reading->column_ids);
	vec_free(&reading->columns);
	pool_clear(&reading->pool);
}
