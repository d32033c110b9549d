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

static struct origin *find_set(const origin_vec *origins, const struct file_header *header)
{
	vec_each (origin, origins) {
		bool fits = header->id && origin->id == header->id;
		/* The same piece again is a copy, which the user wants beside the first. */
		vec_each (file, &origin->files)
			fits &= file->piece != header->piece;
		if (fits)
			return origin;
	}
	return NULL;
}

static int compare_pieces(const void *a, const void *b)
{
	return ORDER(((const struct origin_file *)a)->piece,
		     ((const struct origin_file *)b)->piece);
}

struct error *origins_find(const string_vec *paths, bool rereadable, origin_vec *origins)
{
	vec_each (path, paths) {
		struct origin_file file = { .path = *path, .fd = -1 };
		struct file_header header = { 0 };
		TRY(inspect(&file, rereadable, &header));
		struct origin *origin = find_set(origins, &header);
		if (!origin)
			origin = vec_push(origins, { .name = strcmp(*path, "-") ? *path : "stdin",
						     .id = header.id });
		vec_push(&origin->files, file);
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
