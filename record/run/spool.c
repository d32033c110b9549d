#include "record/run/spool.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

enum { MOST_BACKLOG = 8 << 20 };

static size_t batch_size(const struct batch *batch)
{
	/* By capacity, since that is what a queue of small batches holds on to. */
	return sizeof(*batch) + batch->definitions.capacity + batch->notes.capacity +
	       batch->parts.capacity + batch->carried_threads.capacity +
	       (batch->log.words.capacity + batch->slices.words.capacity) * sizeof(uint64_t) +
	       batch->slices.threads.capacity * sizeof(struct thread) +
	       batch->log.ticks.capacity * sizeof(struct logged_tick);
}

static void batch_free(struct batch *batch)
{
	if (!batch)
		return;
	buffer_clear(&batch->definitions);
	buffer_clear(&batch->notes);
	buffer_clear(&batch->parts);
	buffer_clear(&batch->carried_notes);
	buffer_clear(&batch->carried_threads);
	tick_log_clear(&batch->log);
	slices_clear(&batch->slices);
	free(batch);
}

static struct error *sync_file(const struct spool *spool, int fd)
{
	/* A pipe has nothing to sync. */
	if (spool->settings->syncs && fdatasync(fd) != 0 && errno != EINVAL)
		return error_os("cannot sync");
	return NULL;
}

static struct error *rotate_if_due(struct spool *spool, const struct batch *batch)
{
	const struct output_settings *settings = spool->settings;
	uint64_t size = writer_size(spool->writer),
		 age = batch->anchor.time_ns - spool->file_start_ns;
	bool is_large = settings->rotate_bytes && size >= settings->rotate_bytes;
	bool is_old = settings->rotate_ns && age >= settings->rotate_ns;
	if (!is_large && !is_old)
		return NULL;
	int next = -1;
	TRY(output_create(settings, spool->fd, &next));
	AUTO_CLOSE int previous = spool->fd;
	spool->fd = next;
	spool->file_start_ns += is_old ? age - age % settings->rotate_ns : age;
	spool->earlier_bytes += size;
	TRY(writer_rotate(spool->writer, next));
	writer_records(spool->writer, BLOCK_NOTES, &batch->carried_notes);
	writer_records(spool->writer, BLOCK_PARTS, &batch->carried_threads);
	return sync_file(spool, previous);
}

static struct error *write_batch(struct spool *spool, struct batch *batch, struct ticks *ticks)
{
	struct writer *writer = spool->writer;
	bool has_ticks = batch->log.ticks.count;
	if (batch->begins)
		writer_begin(writer, &batch->definitions, batch->anchor);
	else if (batch->definitions.count)
		writer_amend(writer, &batch->definitions);
	writer_set_wall_clock(writer, batch->anchor.time_ns, batch->anchor.wall_ns);
	if (batch->notes.count && batch->brief_gap_bytes == batch->notes.count)
		writer_brief_gaps(writer, &batch->notes);
	else
		writer_records(writer, BLOCK_NOTES, &batch->notes);
	writer_records(writer, BLOCK_PARTS, &batch->parts);
	writer_slices(writer, &batch->slices);
	tick_log_transpose(&batch->log, ticks);
	writer_ticks(writer, ticks);
	if (batch->ends)
		writer_end(writer, &batch->outcome);
	TRY(writer_flush(writer));
	if (has_ticks && !batch->is_last)
		TRY(rotate_if_due(spool, batch));
	return sync_file(spool, spool->fd);
}

/* Waits for the next batch; NULL once the spool is closing and empty. */
static struct batch *take_batch(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	while (!spool->first && !spool->is_closing)
		pthread_cond_wait(&spool->wake, &spool->lock);
	struct batch *batch = spool->first;
	spool->first = batch ? batch->next : NULL;
	pthread_mutex_unlock(&spool->lock);
	return batch;
}

static void return_batch(struct spool *spool, struct batch *batch)
{
	pthread_mutex_lock(&spool->lock);
	spool->backlog -= batch_size(batch);
	spool->written_batches++;
	batch_free(spool->spare);
	spool->spare = batch;
	pthread_mutex_unlock(&spool->lock);
}

static void *serve(void *argument)
{
	struct spool *spool = argument;
	SCOPED(ticks) ticks = { 0 };
	struct error *error = NULL;
	struct batch *batch;
	/* After an error batches are still taken, and dropped, so that nobody waits for room. */
	while ((batch = take_batch(spool))) {
		if (!error) {
			error = write_batch(spool, batch, &ticks);
			if (error)
				eventfd_write(spool->failure_fd, 1);
		}
		return_batch(spool, batch);
	}
	if (!error)
		error = writer_finish(spool->writer);
	spool->error = error ?: sync_file(spool, spool->fd);
	return NULL;
}

struct error *spool_start(struct spool *spool, const struct output_settings *settings, uint64_t id)
{
	*spool = (struct spool){ .settings = settings,
				 .fd = -1,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .wake = PTHREAD_COND_INITIALIZER };
	if (settings->path)
		TRY(output_create(settings, -1, &spool->fd));
	spool->failure_fd = eventfd(0, EFD_CLOEXEC);
	if (spool->failure_fd < 0)
		return error_os("cannot make an eventfd");
	spool->writer = writer_new(spool->fd, id);
	vec_each (copy, &settings->copies)
		writer_copy_to(spool->writer, (int)*copy);
	errno = pthread_create(&spool->thread, NULL, serve, spool);
	if (errno == 0)
		return NULL;
	struct error *error = error_os("cannot start a thread");
	writer_cleanup(&spool->writer);
	return error;
}

struct batch *spool_batch(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	struct batch *batch = TAKE(spool->spare) ?: xcalloc(1, sizeof(*batch));
	pthread_mutex_unlock(&spool->lock);
	batch->next = NULL;
	batch->begins = batch->ends = batch->is_last = false;
	batch->definitions.count = batch->notes.count = batch->brief_gap_bytes = 0;
	batch->parts.count = batch->carried_notes.count = batch->carried_threads.count = 0;
	batch->log.words.count = batch->log.ticks.count = 0;
	slices_reset(&batch->slices);
	return batch;
}

void spool_submit(struct spool *spool, struct batch *batch)
{
	pthread_mutex_lock(&spool->lock);
	if (spool->first)
		spool->last->next = batch;
	else
		spool->first = batch;
	spool->last = batch;
	spool->backlog += batch_size(batch);
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->wake);
}

bool spool_is_stalled(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	/* One batch in hand and one waiting is no stall, however large a machine makes them. */
	bool is_stalled = spool->backlog > MOST_BACKLOG && spool->first && spool->first->next;
	pthread_mutex_unlock(&spool->lock);
	return is_stalled;
}

void spool_close(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	spool->is_closing = true;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->wake);
}

bool spool_wait(struct spool *spool, uint64_t *progress)
{
	struct timespec until = clock_timespec(clock_ns(CLOCK_REALTIME) + 100 * NS_PER_MS);
	bool is_done = pthread_timedjoin_np(spool->thread, NULL, &until) == 0;
	pthread_mutex_lock(&spool->lock);
	*progress = spool->written_batches;
	pthread_mutex_unlock(&spool->lock);
	return is_done;
}

struct error *spool_finish(struct spool *spool, uint64_t *bytes)
{
	*bytes = spool->earlier_bytes + writer_size(spool->writer);
	writer_cleanup(&spool->writer);
	batch_free(spool->spare);
	close(spool->failure_fd);
	if (spool->fd < 0)
		return spool->error;
	/* Whoever gave us stdout may keep it open, and our lock with it. */
	flock(spool->fd, LOCK_UN);
	/* Some file systems report a failed write only now. */
	return error_first(spool->error, close(spool->fd) == 0 ? NULL : error_os("cannot write"));
}
