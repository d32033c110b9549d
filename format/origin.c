/* Turns the paths that a user gave into origins. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "format/source.h"

/* Opens a pipe for good, since it cannot be opened twice. A file gives up only its header. */
static struct error *inspect(struct origin_file *file, bool rereadable, struct file_header *header)
{
	bool is_stdin = strcmp(file->path, "-") == 0;
	if (is_stdin && isatty(STDIN_FILENO))
		return error_new(ERROR_USAGE,
				 "stdin is a terminal; pipe a recording in, or name a file");
	int fd = is_stdin ? dup(STDIN_FILENO) : open(file->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_hint(error_os("cannot open %s", file->path),
				  "name a recording, or make one with: rec COMMAND");
	SCOPED(input) input = { 0 };
	input_start(&input, fd, false);
	if (input.is_file && !is_stdin) {
		const uint8_t *bytes = input_peek(&input, FILE_HEADER_SIZE);
		if (!bytes || !file_header_get(bytes, header))
			*header = (struct file_header){ 0 };
		file->piece = header->piece;
		return NULL;
	}
	if (rereadable && !input.is_file)
		TRY(error_wrap(input_spool(&input), "%s", file->path));
	file->fd = dup(input.fd);
	return NULL;
}

/* Finds a file's rotated set among thousands. */
struct sets {
	struct intern pieces, ids;
	u32_vec copies_of_piece, origin_of_id;
};

static void sets_clear(struct sets *sets)
{
	intern_clear(&sets->pieces);
	intern_clear(&sets->ids);
	vec_free(&sets->copies_of_piece);
	vec_free(&sets->origin_of_id);
}

/* The index of its origin, which is @next if that is new. */
static uint32_t find_set(struct sets *sets, const struct file_header *header, uint32_t next)
{
	if (!header->id)
		return next;
	uint64_t key[] = { header->id, header->piece };
	const uint32_t piece = intern_add(&sets->pieces, key, sizeof(key));
	vec_resize(&sets->copies_of_piece, intern_count(&sets->pieces));
	/* The same piece again is a copy, which the user wants beside the first. */
	key[1] = sets->copies_of_piece.at[piece]++;
	const uint32_t id = intern_add(&sets->ids, key, sizeof(key));
	if (id == sets->origin_of_id.count)
		vec_push(&sets->origin_of_id, next);
	return sets->origin_of_id.at[id];
}

static int compare_pieces(const void *a, const void *b)
{
	return ORDER(((const struct origin_file *)a)->piece,
		     ((const struct origin_file *)b)->piece);
}

struct error *origins_find(const string_vec *paths, bool rereadable, origin_vec *origins)
{
	SCOPED(sets) sets = { 0 };
	vec_each (path, paths) {
		struct origin_file file = { .path = *path, .fd = -1 };
		struct file_header header = { 0 };
		TRY(inspect(&file, rereadable, &header));
		const uint32_t origin = find_set(&sets, &header, (uint32_t)origins->count);
		if (origin == origins->count)
			vec_push(origins,
				 { .name = strcmp(*path, "-") ? *path : "stdin", .id = header.id });
		vec_push(&origins->at[origin].files, file);
	}
	vec_each (origin, origins)
		vec_sort(&origin->files, compare_pieces);
	return NULL;
}

void origins_clear(origin_vec *origins)
{
	vec_each (origin, origins) {
		vec_each (file, &origin->files)
			close_fd(&file->fd);
		vec_free(&origin->files);
	}
	vec_free(origins);
}
