#include "common/runtimes/jvm_request.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/base/file.h"
#include "common/base/proc_text.h"
#include "common/base/text.h"
#include "common/runtimes/jvm_counters.h"

#define MAX_MAPS_SIZE (64 * MIB)
#define MAX_COUNTERS_SIZE (4 * MIB)
#define MAX_STATUS_SIZE (64 * KIB)
/* The protocol's version, the operation and its three arguments, each with a NUL behind it. */
#define REQUEST "1\0jcmd\0Compiler.perfmap\0\0"

static struct short_text trigger_name(const struct jvm_request *request)
{
	struct short_text name;
	snprintf(name.text, sizeof(name.text), ".attach_pid%" PRIu32, request->own_pid);
	return name;
}

static void remove_trigger(struct jvm_request *request)
{
	if (request->made_trigger)
		unlinkat(request->tmp_fd, trigger_name(request).text, 0);
	request->made_trigger = false;
}

void jvm_request_deinit(struct jvm_request *request)
{
	/* A JVM that has yet to see the signal must still find the file. */
	if (request->made_trigger && kill((pid_t)request->pid, 0) != 0)
		remove_trigger(request);
	close_at(&request->socket_fd);
}

static struct error *read_process_file(const struct jvm_request *request, struct span name,
				       size_t limit, struct buffer *ret)
{
	AUTO_BUFFER struct buffer path = { 0 };
	buffer_printf(&path, "/proc/%" PRIu32 "/%.*s", request->pid, (int)name.size, name.data);
	TRY(buffer_check(&path));
	return file_read(buffer_text(&path), limit, ret);
}

/* A file of counters that is only lying in /tmp may be an earlier process's. This one is mapped. */
static struct error *judge_process(const struct jvm_request *request, enum jvm_readiness *ret)
{
	AUTO_BUFFER struct buffer maps = { 0 };
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer counters = { 0 };
	*ret = JVM_UNABLE;
	TRY(read_process_file(request, span_of_string("maps"), MAX_MAPS_SIZE, &maps));
	const char *text = buffer_text(&maps);
	TRY(buffer_check(&maps));
	if (!strstr(text, "/libjvm.so"))
		return NULL;
	for (; (text = strstr(text, "/tmp/hsperfdata_")); text++) {
		int length = (int)strcspn(text, "\n");
		buffer_clear(&path);
		buffer_printf(&path, "root%.*s", length, text);
		TRY(buffer_check(&path));
		/* A JVM that monitors others maps theirs too. */
		if (strtoul(text_base_name(buffer_text(&path)), NULL, 10) != request->own_pid)
			continue;
		TRY(read_process_file(request, buffer_span(&path), MAX_COUNTERS_SIZE, &counters));
		*ret = jvm_counters_judge(buffer_span(&counters));
		break;
	}
	return NULL;
}

/* With -Xrs a JVM leaves the signal alone, and listens from its start instead. */
static struct error *check_signal_is_caught(const struct jvm_request *request)
{
	AUTO_BUFFER struct buffer status = { 0 };
	TRY(read_process_file(request, span_of_string("status"), MAX_STATUS_SIZE, &status));
	bool is_caught = proc_status_catches(buffer_text(&status), SIGQUIT);
	TRY(buffer_check(&status));
	return is_caught ? NULL : error_new("the JVM does not catch SIGQUIT");
}

static struct error *send_signal(struct jvm_request *request)
{
	struct short_text name = trigger_name(request);
	AUTO_CLOSE int fd =
		openat(request->tmp_fd, name.text,
		       O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd < 0)
		return error_from_errno("cannot make /tmp/%s", name.text);
	request->made_trigger = true;
	/* The JVM heeds a file of its own user's, and in a user namespace not one of root's. */
	if ((request->owner != geteuid() && fchown(fd, request->owner, (gid_t)-1) != 0) ||
	    kill((pid_t)request->pid, SIGQUIT) != 0) {
		struct error *err = error_from_errno("cannot signal the JVM");
		remove_trigger(request);
		return err;
	}
	request->stage = JVM_SIGNALLED;
	return NULL;
}

static struct error *send_request(struct jvm_request *request)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/.java_pid%" PRIu32,
		 request->tmp_fd, request->own_pid);
	struct stat status;
	if (lstat(address.sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
		return error_new("the JVM has no socket");
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0)
		return error_from_errno("cannot connect to the JVM");
	if ((uint32_t)peer.pid != request->pid)
		return error_new("the socket is not the JVM's");
	remove_trigger(request);
	if (send(fd, REQUEST, sizeof(REQUEST), MSG_NOSIGNAL) != sizeof(REQUEST))
		return error_from_errno("cannot write to the JVM");
	request->socket_fd = take_fd(&fd);
	request->stage = JVM_ASKED;
	return NULL;
}

/* The answer begins with a status, in decimal, and comes once the map is whole. */
static bool has_answered(struct jvm_request *request)
{
	char answer[256];
	ssize_t size = recv(request->socket_fd, answer, sizeof(answer), 0);
	if (size < 0 && errno == EAGAIN)
		return false;
	close_at(&request->socket_fd);
	request->stage = size > 0 && answer[0] == '0' ? JVM_LISTENING : JVM_GIVEN_UP;
	return request->stage == JVM_LISTENING;
}

struct error *jvm_request_advance(struct jvm_request *request, bool *ret_written)
{
	*ret_written = request->stage == JVM_ASKED && has_answered(request);
	if (*ret_written || request->stage == JVM_ASKED || request->stage == JVM_GIVEN_UP)
		return NULL;
	enum jvm_readiness readiness = JVM_READY;
	if (request->stage == JVM_UNKNOWN)
		TRY_OPTIONAL(judge_process(request, &readiness));
	if (readiness == JVM_STARTING ||
	    (readiness == JVM_READY && TRY_OPTIONAL(send_request(request))))
		return NULL;
	/* Its socket or its handler may be yet to come. */
	if (request->stage == JVM_UNKNOWN && readiness == JVM_READY &&
	    !TRY_OPTIONAL(check_signal_is_caught(request)))
		return NULL;
	bool goes_on = request->stage == JVM_SIGNALLED
			       ? kill((pid_t)request->pid, 0) == 0
			       : request->stage == JVM_UNKNOWN && readiness == JVM_READY &&
					 TRY_OPTIONAL(send_signal(request));
	if (!goes_on)
		request->stage = JVM_GIVEN_UP;
	return NULL;
}
