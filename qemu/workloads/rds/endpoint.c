// SPDX-License-Identifier: GPL-2.0
/* One end of the RDS workload. It serves rds_driver's requests until its input ends. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "endpoint.h"

#define PORT 4000

struct endpoint self = { .socket = -1 };

void bad_data(const char *format, ...)
{
	va_list args;

	if (self.reply.bad_data[0])
		return;
	va_start(args, format);
	vsnprintf(self.reply.bad_data, sizeof(self.reply.bad_data), format, args);
	va_end(args);
}

static bool has_received(uint32_t count)
{
	return self.received >= count;
}

static bool is_notified(uint32_t stop_at_failure)
{
	return !self.reply.pending || (stop_at_failure && self.reply.failed);
}

static bool never(uint32_t unused)
{
	(void)unused;
	return false;
}

static int serve(const struct request *request)
{
	int error;

	switch (request->type) {
	case REQUEST_OPEN:
		return open_socket();
	case REQUEST_SEND:
		return send_mixed_messages(request->count);
	case REQUEST_PING:
		return send_message(MESSAGE_PLAIN, 0, NULL, NULL);
	case REQUEST_RECEIVE:
		return receive_until(has_received, request->count, OVERDUE_MS);
	case REQUEST_OFFER:
		return make_offer(request->slot, request->count, request->flags);
	case REQUEST_TRANSFER:
		return start_operations(request->count);
	case REQUEST_AWAIT:
	case REQUEST_SETTLE:
		return receive_until(is_notified, request->type == REQUEST_AWAIT, OVERDUE_MS);
	case REQUEST_RELEASE:
		return release_memory(request->count);
	case REQUEST_CONFIRM:
		confirm_operations(request->count);
		return 0;
	case REQUEST_LINGER:
		error = receive_until(never, 0, request->count);
		return error == ETIMEDOUT ? 0 : error;
	default:
		step_broken("unknown request %u", request->type);
	}
}

static struct sockaddr_in parse_address(const char *text)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };

	if (inet_pton(AF_INET, text, &address.sin_addr) != 1)
		step_broken("\"%s\" is not an IPv4 address", text);
	return address;
}

int main(int argc, char **argv)
{
	struct request request;

	if (argc != 3)
		step_broken("usage: rds_endpoint LOCAL-ADDRESS PEER-ADDRESS");
	self.local = parse_address(argv[1]);
	self.peer = parse_address(argv[2]);

	while (fread(&request, sizeof(request), 1, stdin) == 1) {
		self.reply.error = serve(&request);
		self.reply.received = self.received;
		if (write(STDOUT_FILENO, &self.reply, sizeof(self.reply)) != sizeof(self.reply))
			step_broken("cannot reply to the driver: %m");
		self.reply.succeeded = 0;
		self.reply.failed = 0;
	}
	return STEP_DONE;
}
