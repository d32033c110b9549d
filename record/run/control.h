/* How others steer a recorder: perf's --control lines, and our socket for marks and regions. */
#pragma once

#include "common/bytes.h"
#include "common/error.h"
#include "record/library/protocol.h"

/* The value of RECREP_CONTROL for commands that are run but not recorded. */
#define NOT_RECORDED "none"

struct control {
	char *name;		       /* Of the socket. */
	int listeners[CONTROL_PLACES]; /* That of the file is -1 if it could not be made. */
	int command_fd, ack_fd;	       /* -1 without --control. */
	struct buffer line;
};

/* @spec is what follows --control, or NULL. *control must be cleared even after a failure. */
MUST_CHECK struct error *control_open(struct control *control, const char *spec, uint64_t id);
/* The next whole line, borrowed until the next call; NULL if there is none yet, or ever. */
const char *control_next_line(struct control *control, bool *has_ended);
/* EVENT, if @line is "enable EVENT" or "disable EVENT"; else NULL. */
const char *control_event_name(const char *line);
void control_acknowledge(const struct control *control);
/* A new connection from our own user or root, or -1. */
int control_accept(int listener);
/* Sends all later callers away. */
void control_stop_listening(struct control *control);
/* False if the peer has gone, or talks nonsense. */
bool control_receive(int socket, struct control_request *request, uint32_t *pid);
void control_clear(struct control *control);

/* rec --mark: asks the recorder of @path, or with NULL the one above us, to start a phase. */
MUST_CHECK struct error *control_send_mark(const char *name, const char *path);
