// SPDX-License-Identifier: GPL-2.0
/*
 * Several processes make, change, fire and remove rules and devices while others keep
 * traffic going. RXE_FI_OPERATIONS and RXE_FI_SEED set the length and the seed.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "lib/schema.h"
#include "lib/suite.h"

#define DEFAULT_OPERATIONS	400
/* A run of this length has time to inject every kind. */
#define FULL_RUN		10000
#define NR_CHANGERS		6
#define NR_TALKERS		2
#define NR_PORTS		4
#define RENAMED			"fi_renamed"
#define ROUND_MS		2000
#define BURST_MS		50
#define GRACE_MS		3000

#define PICK(array) ((array)[random() % ARRAY_SIZE(array)])

static struct {
	atomic_int done;
	atomic_long completions, device_changes, injected[32];
} *tally;

/* Settings that keep a fault short, so that traffic comes back for the next one. */
static const struct {
	const char *kind, *name, *values[4];
} settings[] = {
	{ "", "nth", { "1", "3", "20", "50" } },
	{ "", "seed", { "1", "2", "3", "4" } },
	{ "", "duration_ms", { "1", "5", "20", "50" } },
	{ "", "times", { "1", "1", "2", "3" } },
	{ "", "after", { "\n", "\n", "\n", "standing/delay" } },
	{ "", "direction", { "rx", "tx", "any", "any" } },
	{ "", "packet", { "request", "response", "any", "any" } },
	{ "", "queue", { "send", "recv", "any", "any" } },
	{ "", "delay_us", { "1", "300", "2000", "5000" } },
	{ "cq_overflow", "mode", { "recoverable", "recoverable", "lossy", "fatal" } },
	{ "refuse_connect", "message", { "req", "req", "rep", "rtu" } },
	{ "drop_cm", "message", { "req", "rtu", "dreq", "any" } },
	{ "fail_verb", "verb", { "modify_qp", "create_qp", "query_qp", "reg_user_mr" } },
	{ "fail_verb", "errno", { "0", "0", "0", "EIO" } },
	{ "device_dead", "model", { "mlx5", "bnxt_re", "mlx5", "bnxt_re" } },
	{ "addr_change", "move_gids", { "0", "0", "0", "1" } },
	{ "corrupt", "silent", { "0", "1", "0", "1" } },
	{ "async_event", "event", { "cq_err", "srq_err", "comm_est", "gid_change" } },
	{ "capability", "attribute", { "sg_gaps", "sg_gaps", "sg_gaps", "sg_gaps" } },
	{ "malform", "offset", { "0", "-1", "63", "4000" } },
	{ "limit", "attribute", { "max_qp", "max_cq", "max_mr", "max_pd" } },
	{ "limit", "value", { "100", "200", "500", "1000" } },
};

static long number_from(const char *variable, long otherwise)
{
	const char *value = getenv(variable);

	return value ? strtol(value, NULL, 10) : otherwise;
}

/* Another process may have got there first; nothing else may go wrong. */
static void tolerate(const char *what, int err)
{
	if (err && err != ENOENT && err != EEXIST && err != ENOTEMPTY && err != EBUSY &&
	    err != ENODEV && err != EINVAL && err != ENFILE)
		fail("%s: %s", what, strerror(err));
}

static void count_injections(const struct kind *kind, const char *rule)
{
	char value[32];

	if (!file_read(text(TREE "/%s/injected", rule), value, sizeof(value)))
		tally->injected[kind - kinds] += strtol(value, NULL, 10);
}

static bool has(const struct kind *kind, const char *name)
{
	for_each_attribute(attribute, kind->attributes)
		if (!strcmp(attribute->name, name))
			return true;
	return false;
}

/* Writes every setting that the kind cannot do without, and some of the others. */
static void configure(const struct kind *kind, const char *rule)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const char *name = settings[i].name;
		bool own = !strcmp(settings[i].kind, kind->name);

		if (own || (!settings[i].kind[0] && has(kind, name) &&
			    (!strcmp(name, "duration_ms") || !strcmp(name, "times") ||
			     random() % 3 == 0)))
			tolerate(name, try_set(rule, name, PICK(settings[i].values)));
	}
}

/* A newer rxe takes a device from the talkers at once, which could keep them from ever talking. */
static void wait_for_traffic(void)
{
	long seen = tally->completions;

	for (long end = now_ms() + ROUND_MS; tally->completions == seen && now_ms() < end;)
		sleep_ms(BURST_MS);
}

/* An older rxe waits for the talkers to close the device, which they do after each round. */
static void change_a_device(void)
{
	bool client_side = random() % 2;
	const char *name = client_side ? CLIENT : SERVER;

	wait_for_traffic();
	if (client_side && random() % 2) {
		tolerate("rename", device_rename(CLIENT, RENAMED));
		sleep_ms(2);
		tolerate("rename", device_rename(RENAMED, CLIENT));
	} else {
		tolerate("remove", device_remove(name));
	}
	tolerate("add", device_add(name, client_side ? CLIENT_NETDEV : SERVER_NETDEV));
	tally->device_changes++;
}

/* Those that need the checker come last. */
static const struct kind *pick_kind(void)
{
	int count = 1;

	while (count < nr_kinds && !kinds[count].needs_checker)
		count++;
	return &kinds[random() % count];
}

static void operate(void)
{
	static const char * const devices[] = { CLIENT, SERVER, SERVER, "*", RENAMED };
	const struct kind *kind = pick_kind();
	int dice = random() % 1000;
	char port[16], rule[64];

	/* A reset costs as much as hundreds of other operations. */
	if (!strncmp(kind->name, "device_", strlen("device_")) && dice < 320 && random() % 8)
		dice = 999;
	snprintf(port, sizeof(port), "port%ld", random() % NR_PORTS);
	snprintf(rule, sizeof(rule), "%s/%s", port, kind->name);
	if (dice < 200) {
		if (!try_mkdir(port))
			tolerate(port, try_set(port, "device", PICK(devices)));
		tolerate(rule, try_mkdir(rule));
		count_injections(kind, rule);
		tolerate(rule, try_set(rule, "enable", "0"));
		configure(kind, rule);
		tolerate(rule, try_set(rule, "enable", "1"));
	} else if (dice < 300) {
		count_injections(kind, rule);
		tolerate(rule, try_set(rule, "enable", "1"));
	} else if (dice < 320) {
		tolerate(rule, try_set(rule, "fire", "1"));
	} else if (dice < 640) {
		tolerate(rule, try_set(rule, "enable", "0"));
	} else if (dice < 650) {
		tolerate(port, try_set(port, "device", PICK(devices)));
	} else if (dice < 654) {
		change_a_device();
	} else if (dice < 664) {
		for_each_kind(each)
			tolerate(port, try_rmdir(text("%s/%s", port, each->name)));
		tolerate(port, try_rmdir(port));
	} else {
		count_injections(kind, rule);
		tolerate(rule, try_rmdir(rule));
	}
}

static void change(long operations)
{
	while (operations--) {
		operate();
		sleep_ms(random() % 8);
	}
}

/* Cheaper than a new process, and it resets QPs that have packets and completions held. */
static void revive(struct pair *pair)
{
	struct end *ends[] = { &pair->client, &pair->server };

	for (int i = 0; i < 2; i++)
		MUST(!move_qp(ends[i], IBV_QPS_RESET));
	watch(0);
	for (int i = 0; i < 2; i++) {
		ends[i]->send.completed = ends[i]->send.posted;
		ends[i]->recv.completed = ends[i]->recv.posted;
		make_ready(ends[i]);
	}
}

/* Returns false if the QP has failed. */
static bool keep_busy(struct end *end)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
	};
	unsigned int choices = end->ah ? 1 : end->qp->qp_type == IBV_QPT_UC ? 3 : 4;

	tally->completions += !!strstr(end->send.journal.text, "success");
	if (!strstr(take_sight(end), "state rts"))
		return false;
	post_receives(end, 8 - (end->recv.posted - end->recv.completed));
	end_post(end, opcodes[random() % choices], &(struct work){ .count = 2 });
	return true;
}

/* Any fault may end a round: it is the kernel that is under test. */
static void talk_for_a_round(void)
{
	static const struct options choices[] = {
		{}, { .path = PATH_OWN_ADDRESS, .srq = true }, { .without_cm = true },
		{ .without_cm = true, .one_cq = true }, { .without_cm = true, .srq = true },
		{ .type = IBV_QPT_UC }, { .type = IBV_QPT_UD },
	};
	struct options options = PICK(choices);

	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
	dup2(STDOUT_FILENO, STDERR_FILENO);
	alarm(2 * ROUND_MS / 1000);
	options.service = SERVICE + getpid() % 1000;
	pair_connect(&options);
	for (long end = now_ms() + ROUND_MS; now_ms() < end; watch(BURST_MS)) {
		if (keep_busy(client) && keep_busy(server))
			continue;
		if (client->id)
			return;
		revive(client->pair);
	}
}

static pid_t spawn(void)
{
	long seed = random();
	pid_t pid = fork();

	MUST(pid >= 0);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		srandom(seed);
	}
	return pid;
}

static void talk(void)
{
	while (!tally->done) {
		pid_t pid = spawn();

		if (!pid) {
			talk_for_a_round();
			_exit(0);
		}
		waitpid(pid, NULL, 0);
		sleep_ms(ROUND_MS / 4);
	}
}

static void run_workers(long operations)
{
	pid_t pids[NR_CHANGERS + NR_TALKERS];
	int status;

	for (int i = 0; i < NR_CHANGERS + NR_TALKERS; i++) {
		pids[i] = spawn();
		if (pids[i])
			continue;
		if (i < NR_CHANGERS)
			change((operations + i) / NR_CHANGERS);
		else
			talk();
		_exit(0);
	}
	for (int i = 0; i < NR_CHANGERS + NR_TALKERS; i++) {
		tally->done = i >= NR_CHANGERS;
		MUST(waitpid(pids[i], &status, 0) == pids[i]);
		expect_equal(status, 0);
	}
}

static void talk_in_peace(void)
{
	connect_pair();
	expect_traffic();
}

static long bytes_without_devices(void)
{
	device_remove(CLIENT);
	device_remove(SERVER);
	return module_bytes();
}

TEST(nothing_breaks_or_leaks)
{
	long operations = number_from("RXE_FI_OPERATIONS", DEFAULT_OPERATIONS), before;

	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		     -1, 0);
	MUST(tally != MAP_FAILED && nr_kinds <= (int)ARRAY_SIZE(tally->injected));
	before = bytes_without_devices();
	devices_recreate();
	set(".", "strict", "1");
	srandom(number_from("RXE_FI_SEED", 1));
	/* Something is held back whenever a QP, CQ or device goes. */
	arm("standing/delay times=-1 probability=10 delay_us=30000 packet=any direction=any");
	arm("standing/hold times=-1 probability=20 delay_us=30000");
	/* These kinds have few chances, and a passing rule would often miss them all. */
	arm("standing/limit attribute=max_srq value=1000");
	arm("standing/capability attribute=sg_gaps");
	arm("standing/fail_resolve times=-1 nth=3 interval=7");
	arm("standing/fail_dma times=-1 nth=5 interval=23");
	arm("standing/refuse_connect nth=2 interval=5");
	arm("standing/drop_cm times=-1 message=any nth=3 interval=11");
	arm("standing/invalid_request times=3 nth=20 interval=200");
	arm("standing/device_reset nth=1000");
	arm("standing/device_dead nth=2000 times=1 duration_ms=20");
	run_workers(operations);

	note("%ld operations, %ld device changes, %ld bursts of traffic; %ld packets and %ld %s",
	     operations, tally->device_changes, tally->completions, injected("standing/delay"),
	     injected("standing/hold"), "completions held");
	ASSERT_TRUE(tally->completions && injected("standing/delay") && injected("standing/hold"));
	for_each_kind(kind) {
		count_injections(kind, text("standing/%s", kind->name));
		note("%s: %ld", kind->name, tally->injected[kind - kinds]);
		EXPECT_TRUE(operations < FULL_RUN || kind->needs_checker ||
			    tally->injected[kind - kinds]);
	}

	tree_clear();
	sleep_ms(GRACE_MS);
	device_remove(RENAMED);
	devices_recreate();
	in_child(talk_in_peace);
	expect_equal(bytes_without_devices(), before);
	if (driver_is_ours())
		use_driver(NO_DRIVER);
}

SUITE_MAIN
