#include "record/run/control.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "format/block.h"
#include "record/host/tasks.h"

#define SOCKET_PREFIX "recrep-"

static char *socket_name(uint64_t id)
{
	return xasprintf("@" SOCKET_PREFIX "%016" PRIx64, id);
}

static struct error *open_end(const char *name, bool is_fifo, int *fd)
{
	struct stat status;
	uint64_t number = 0;
	if (!is_fifo)
		TRY(flag_u64("--control fd:", name, 0, INT32_MAX, &number));
	/* Holding both ends of a FIFO lets its other users come and go. */
	*fd = is_fifo ? open(name, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW)
		      : fcntl((int)number, F_DUPFD_CLOEXEC, 0);
	if (*fd < 0)
		return error_os("--control: cannot open %s%s", is_fifo ? "" : "descriptor ", name);
	if (is_fifo && (fstat(*fd, &status) != 0 || !S_ISFIFO(status.st_mode)))
		return error_new(ERROR_USAGE, "--control: %s is not a FIFO; make one with mkfifo",
				 name);
	return NULL;
}

static struct error *open_spec(struct control *control, const char *spec)
{
	bool is_fifo = text_starts_with(spec, "fifo:");
	if (!is_fifo && !text_starts_with(spec, "fd:"))
		return error_new(ERROR_USAGE,
				 "--control takes fifo:CTL[,ACK] or fd:N[,M], not '%s'", spec);
	AUTO_FREE char *names = xstrdup(strchr(spec, ':') + 1);
	char *ack = names;
	TRY(open_end(strsep(&ack, ","), is_fifo, &control->command_fd));
	return ack && *ack ? open_end(ack, is_fifo, &control->ack_fd) : NULL;
}

/* -1, with errno, on failure. */
static int listen_at(const char *name, enum control_place place)
{
	struct sockaddr_un address;
	socklen_t length = control_address(name, place, &address);
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener < 0)
		return -1;
	/* Like the abstract one, it is open to all, and control_accept() chooses. */
	mode_t mask = umask(0);
	bool is_bound = bind(listener, (struct sockaddr *)&address, length) == 0;
	umask(mask);
	if (!is_bound || listen(listener, SOMAXCONN) != 0)
		close_fd(&listener);
	return listener;
}

/* A recorder that is killed leaves its file. A live one refuses this type, and is not woken. */
static void remove_dead_sockets(void)
{
	SCOPED(pool) pool = { 0 };
	struct listing names = file_list(&pool, CONTROL_FOLDER);
	vec_each (name, &names) {
		if (!text_starts_with(*name, SOCKET_PREFIX))
			continue;
		struct sockaddr_un address;
		struct stat file;
		socklen_t length = control_address(*name, CONTROL_FILE, &address);
		if (lstat(address.sun_path, &file) != 0 || !S_ISSOCK(file.st_mode) ||
		    file.st_uid != geteuid())
			continue;
		AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
		if (connect(probe, (struct sockaddr *)&address, length) != 0 &&
		    errno == ECONNREFUSED)
			unlink(address.sun_path);
	}
}

struct error *control_open(struct control *control, const char *spec, uint64_t id)
{
	*control = (struct control){
		.name = socket_name(id), .listeners = { -1, -1 }, .command_fd = -1, .ack_fd = -1
	};
	if (spec)
		TRY(open_spec(control, spec));
	remove_dead_sockets();
	/* The file comes first, while nobody can know its name. Most callers can do without it. */
	control->listeners[CONTROL_FILE] = listen_at(control->name, CONTROL_FILE);
	control->listeners[CONTROL_ABSTRACT] = listen_at(control->name, CONTROL_ABSTRACT);
	return control->listeners[CONTROL_ABSTRACT] < 0 ? error_os("cannot listen for marks")
							: NULL;
}

void control_stop_listening(struct control *control)
{
	struct sockaddr_un address;
	control_address(control->name, CONTROL_FILE, &address);
	if (control->listeners[CONTROL_FILE] >= 0)
		unlink(address.sun_path);
	for (enum control_place place = 0; place < CONTROL_PLACES; place++)
		close_fd(&control->listeners[place]);
}

const char *control_event_name(const char *line)
{
	const size_t length = strcspn(line, " \t");
	const char *name = line + length + strspn(line + length, " \t");
	AUTO_FREE char *verb = xstrndup(line, length);
	bool switches = strcasecmp(verb, "enable") == 0 || strcasecmp(verb, "disable") == 0;
	return switches && *name ? name : NULL;
}

const char *control_next_line(struct control *control, bool *has_ended)
{
	enum { LONGEST_LINE = 256 };
	struct buffer *line = &control->line;
	/* The descriptor may be shared with others, so it cannot be made non-blocking. */
	bool is_whole = false;
	while (!is_whole && fd_is_ready(control->command_fd, POLLIN)) {
		char c;
		*has_ended = read(control->command_fd, &c, 1) != 1;
		is_whole = *has_ended || strchr("\r\n", c) || line->count == LONGEST_LINE;
		if (!is_whole)
			buffer_byte(line, (uint8_t)c);
	}
	char *text = (char *)buffer_string(line);
	if (text_starts_with(text, TEXT_BOM))
		text += strlen(TEXT_BOM);
	/* As for perf, a command needs no newline. */
	static const char *const commands[] = { "enable", "disable", "ping", "stop" };
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		is_whole |= strcasecmp(text, commands[i]) == 0;
	if (!is_whole && !control_event_name(text))
		return NULL;
	line->count = 0;
	return *text_trim(text) ? text : NULL;
}

void control_acknowledge(const struct control *control)
{
	/* perf sends the NUL too, and scripts count on five bytes. */
	if (fd_is_ready(control->ack_fd, POLLOUT))
		error_free(fd_write_all(control->ack_fd, "ack\n", sizeof("ack\n")));
}

static struct ucred peer_of(int socket)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}

int control_accept(int listener)
{
	int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct ucred peer = peer_of(socket);
	/* A command that has dropped its privileges may still mark its own phases. */
	if (peer.uid != 0 && peer.uid != geteuid() && !process_descends_from_us((uint32_t)peer.pid))
		close_fd(&socket);
	return socket;
}

bool control_receive(int socket, struct control_request *request, uint32_t *pid)
{
	*pid = (uint32_t)peer_of(socket).pid;
	return recv(socket, request, sizeof(*request), 0) == sizeof(*request) &&
	       memchr(request->name, '\0', sizeof(request->name));
}

void control_clear(struct control *control)
{
	if (!control->name)
		return;
	control_stop_listening(control);
	free(control->name);
	close_fd(&control->command_fd);
	close_fd(&control->ack_fd);
	buffer_clear(&control->line);
}

static struct error *find_recorder(const char *path, uint64_t *id)
{
	uint8_t bytes[FILE_HEADER_SIZE];
	struct file_header header;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return error_hint(error_os("no recorder found: " ENV_CONTROL
					   " is not set, and cannot open %s",
					   path),
				  "name its file with -o");
	if (pread(fd, bytes, sizeof(bytes), 0) != sizeof(bytes) || !file_header_get(bytes, &header))
		return error_new(ERROR_INPUT, "%s is not a file that rec is writing", path);
	*id = header.id;
	return NULL;
}

struct error *control_send_mark(const char *name, const char *path)
{
	struct control_request request = { .kind = REQUEST_MARK };
	if (!*name || strlen(name) >= sizeof(request.name))
		return error_new(ERROR_USAGE, "--mark takes a name of 1 to %zu bytes",
				 sizeof(request.name) - 1);
	memcpy(request.name, name, strlen(name));
	const char *above = path ? NULL : getenv(ENV_CONTROL);
	uint64_t id = 0;
	if (!path)
		path = "run.dat";
	if (!above)
		TRY(find_recorder(path, &id));
	AUTO_FREE char *recorder = above ? xstrdup(above) : socket_name(id);
	if (above && strcmp(above, NOT_RECORDED) == 0)
		return NULL;

	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	char done;
	if (!control_connect(fd, recorder))
		return error_new(ERROR_INPUT,
				 "the recorder of %s has ended, or shares neither our network "
				 "namespace nor our /dev/shm, so there is nothing to mark",
				 above ? "this command" : path);
	if (send(fd, &request, sizeof(request), MSG_NOSIGNAL) < 0 || recv(fd, &done, 1, 0) != 1)
		return error_new(ERROR_INPUT, "the recorder did not take the mark; it may have "
					      "ended, or belong to another user");
	return NULL;
}
