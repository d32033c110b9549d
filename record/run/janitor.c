#include "record/run/janitor.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/file.h"
#include "record/run/process.h"

struct error *janitor_start(struct janitor *janitor, void (*clean)(const void *what),
			    const void *what)
{
	TRY(fork_connected(&janitor->pid, &janitor->fd));
	janitor->clean = clean;
	janitor->what = what;
	if (janitor->pid)
		return NULL;
	/* Out of reach of whatever kills our group, and holding none of our pipes open. */
	char nothing;
	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	/* We never write, so this returns when we end. */
	(void)TEMP_FAILURE_RETRY(read(janitor->fd, &nothing, 1));
	clean(what);
	_exit(EXIT_SUCCESS);
}

void janitor_clear(struct janitor *janitor)
{
	if (!janitor->pid)
		return;
	janitor->clean(janitor->what);
	kill(janitor->pid, SIGKILL);
	waitpid(janitor->pid, NULL, 0);
	close_fd(&janitor->fd);
	janitor->pid = 0;
}
