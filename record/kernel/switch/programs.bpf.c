/*
 * Reads a CPU's counters at each context switch, and adds what they gained to a slot of the thread
 * that leaves. Each CPU has two sides of slots. A flush charges the running thread and changes
 * sides, so that the recorder can read the other with no lock.
 *
 * Only a switch, a wakeup and a flush write slots, each on its own CPU. The first two run with
 * interrupts off. A wakeup can interrupt a flush, which therefore changes sides first. The other
 * programs can be interrupted or preempted, so they only leave a cut: a reading for the next charge
 * to apply.
 *
 * Functions that are not static are verified once for each program, not once for each call, which
 * keeps loading quick. They can take only numbers.
 */
#include "record/kernel/switch/charges.bpf.h"

/* The kernel offers the helpers that read counters only to code whose licence suits the GPL. */
char licence[] SEC("license") = "Dual MIT/GPL";

static __always_inline void flush(struct cpu_state *cpu, __u64 tick_ns, __u64 flags)
{
	const __u32 side = cpu->side & 1;
	ONCE(cpu->side) = !side;
	cpu->restarts |= flags & FLUSH_RESTARTS;
	charge_current(side, TASK_ON_CPU);
	switch_in(bpf_get_current_task());
	cpu->flush_cost_ns = bpf_ktime_get_ns() - reading_time(READING_NOW);
	cpu->is_frozen = counters_are_frozen(cpu);
	cpu->has_charged_frozen = false;
	if (flags & FLUSH_ENDS_TICK)
		cpu->tick_ns = tick_ns;
}

/*
 * The recorder runs this program too, for a flush, which spares verifying it all twice. Its
 * arguments are then the time of the tick, 0 for the task that leaves, and enum flush_flag.
 */
SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = this_cpu();
	if (!cpu)
		return 0;
	const __u64 first = context->args[0], leaving = context->args[1], third = context->args[2];
	if (!leaving) {
		flush(cpu, first, third);
		return 0;
	}
	charge_current(cpu->side & 1, state_on_leaving(leaving, (__u8)first));
	switch_in(third);
	return 0;
}

/* A slot on the waker's CPU tells the recorder of a wait that may outlast the tick. */
SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = this_cpu();
	const __u64 task = context->args[0];
	struct thread *thread = cpu ? find_thread(task) : NULL;
	if (!thread || !thread->is_counted || thread->waits.state >= TASK_WAITING)
		return 0;
	set_state(thread, TASK_WAITING, bpf_ktime_get_ns());
	thread->waits.cpu = read_u32(task + config.offsets.task_wake_cpu);
	const struct side side = side_of(cpu, ONCE(cpu->side) & 1);
	label_slot(&side, find_slot(&side, thread), thread);
	return 0;
}

/*
 * With offsets a task gets its entry as it is switched in. That can go unseen, so the programs
 * without which counts would be lost are @thorough.
 */
static __always_inline struct thread *current_watched(bool thorough)
{
	const __u64 task = bpf_get_current_task();
	if (!globals.is_on)
		return NULL;
	struct thread *thread =
		thorough || !config.has_offsets ? find_thread(task) : known_thread(task);
	return thread && thread->is_watched ? thread : NULL;
}

/* Unlike sched_process_fork, this fires for the workers of io_uring too. */
SEC("raw_tp/task_newtask")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	if (!globals.is_on)
		return 0;
	/* Read twice, it is reached through a moved pointer, which Linux 6.12 refuses. */
	const __u64 task = context->args[0];
	struct thread *parent = current_watched(true);
	const bool is_watched = parent && (config.watches_all || config.inherits);
	add_thread(task, is_watched ? CHILD_OF_WATCHED : CHILD_OF_STRANGER);
	const struct thread *child = is_watched ? known_thread(task) : NULL;
	struct news *news = child ? begin_news(NEWS_FORK, 0) : NULL;
	if (!news)
		return 0;
	refresh_name(parent);
	news->who = child->who;
	news->other = parent->who;
	news->uid = (__u32)bpf_get_current_uid_gid();
	send_news(news);
	return 0;
}

/* begin_new_exec() (Linux 6.12) names the task just after it enables perf's events. */
SEC("raw_tp/task_rename")
int on_rename(struct bpf_raw_tracepoint_args *context)
{
	const struct thread *thread = current_watched(true);
	const struct cpu_state *cpu = this_cpu();
	/* It still awaits its exec until that cut is applied, and may be renamed again by then. */
	if (thread && cpu && thread->awaits_exec && cpu->cut_at[CUT_START] != cpu->charges &&
	    context->args[0] == bpf_get_current_task())
		leave_cut(CUT_START);
	return 0;
}

static __always_inline void tell_exec(const struct thread *thread, __u64 args, __u64 size,
				      __u32 room)
{
	struct news *news = begin_news(NEWS_EXEC, room);
	if (!news)
		return;
	news->who = thread->who;
	news->uid = (__u32)bpf_get_current_uid_gid();
	news->is_cut = size > room;
	barrier_var(size);
	if (size > room)
		size = room;
	/* Under lockdown the verifier must not come to this call. */
	if (config.reads_args && bpf_probe_read_user(news->text, (__u32)size, (void *)args) == 0)
		news->text_size = (__u32)size;
	send_news(news);
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	enum { SHORT_TEXT = 384 };
	struct thread *thread = current_watched(false);
	if (!thread)
		return 0;
	/* It has taken its leader's tid. */
	describe_current(thread);
	thread->has_called_exec = true;
	__u64 args = 0, size = 0;
	if (config.reads_args) {
		__u64 memory = read_u64(context->args[0] + config.offsets.task_mm);
		args = read_u64(memory + config.offsets.mm_arg_start);
		size = elapsed(args, read_u64(memory + config.offsets.mm_arg_end));
	}
	if (size <= SHORT_TEXT)
		tell_exec(thread, args, size, SHORT_TEXT);
	else
		tell_exec(thread, args, size, MOST_TEXT);
	return 0;
}

/* A command's totals mean what perf's do, so they end with the first of the next two programs. */
static __always_inline void leave_end(struct thread *thread)
{
	refresh_name(thread);
	if (config.watches_all || thread->has_left_end)
		return;
	thread->has_left_end = true;
	leave_cut(CUT_END);
}

/*
 * For perf_event_exit_task(). Debian's 6.1 and 6.12 call it before exit_mm(), and the tracepoint
 * comes after that until Linux 6.16. An exec of a setuid program calls it too.
 */
SEC("kprobe/perf_event_exit_task")
int on_perf_exit(void *context __attribute__((unused)))
{
	enum { PF_EXITING = 0x4 };
	struct thread *thread = current_watched(false);
	if (thread && (read_u32(bpf_get_current_task() + config.offsets.task_flags) & PF_EXITING))
		leave_end(thread);
	return 0;
}

/* 0 but for a forked process that still has its memory, which none has before Linux 6.16. */
static __always_inline __u64 address_of_title(const struct thread *thread)
{
	const struct identity *who = &thread->who;
	if (!who->is_born || who->host_tid != who->host_pid || thread->has_called_exec)
		return 0;
	const __u64 memory = read_u64(bpf_get_current_task() + config.offsets.task_mm);
	return memory ? read_u64(memory + config.offsets.mm_arg_start) : 0;
}

static __always_inline void tell_exit_with_title(const struct thread *thread, __u64 title)
{
	enum { TITLE_SIZE = 256 };
	struct news *news = begin_news(NEWS_EXIT, TITLE_SIZE);
	if (!news)
		return;
	news->who = thread->who;
	news->uid = (__u32)bpf_get_current_uid_gid();
	const long size = bpf_probe_read_user_str(news->text, TITLE_SIZE, (void *)title);
	news->text_size = size > 0 && size < TITLE_SIZE ? (__u32)size - 1 : 0;
	send_news(news);
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *context __attribute__((unused)))
{
	struct thread *thread = current_watched(false);
	if (!thread)
		return 0;
	leave_end(thread);
	const __u64 title = config.reads_args ? address_of_title(thread) : 0;
	if (title)
		tell_exit_with_title(thread, title);
	else
		tell(NEWS_EXIT, thread);
	return 0;
}

SEC("raw_tp/sched_process_free")
int on_free(struct bpf_raw_tracepoint_args *context)
{
	const __u64 task = context->args[0];
	const struct thread *thread = known_thread(task);
	if (!thread)
		return 0;
	if (thread->is_watched && globals.is_on)
		tell(NEWS_FREED, thread);
	bpf_map_delete_elem(&threads, &task);
	return 0;
}

SEC("raw_tp/cgroup_attach_task")
int on_move(struct bpf_raw_tracepoint_args *context)
{
	const __u64 cgroup = context->args[0], task = context->args[2], now = bpf_ktime_get_ns();
	if (config.has_offsets && !is_of_version_2(cgroup))
		return 0;
	const struct thread *thread = current_watched(false);
	const struct cpu_state *cpu = this_cpu();
	const __u32 host_pid = host_pid_of(task);
	struct moves *moves = moves_of(host_pid);
	globals.last_move_ns = now;
	moves->earlier_ns = moves->last_ns;
	moves->last_ns = now;
	/* Any other move is found out when its slice is charged. */
	if (thread && cpu && thread->who.host_pid == host_pid &&
	    moves->earlier_ns <= thread->cgroup_ns && thread->cgroup != bpf_get_current_cgroup_id())
		leave_cut(CUT_MOVE);
	return 0;
}

/* After each step of a CPU's way up or down. One of them stops its counters for good. */
SEC("raw_tp/cpuhp_exit")
int on_hotplug(struct bpf_raw_tracepoint_args *context)
{
	const __u32 number = (__u32)context->args[0];
	struct cpu_state *cpu = element(&cpus, number);
	if (!cpu)
		return 0;
	cpu->is_frozen = true;
	/* A wakeup takes an interrupt, which that CPU may be unable to. The last step is another's.
	 */
	if (globals.is_on && number != bpf_get_smp_processor_id())
		ask_for_flush();
	return 0;
}

/* Also while counting is off, since names are looked for after the last flush. */
static __always_inline int tell_cgroup(enum news_kind kind, __u64 cgroup, __u64 path)
{
	enum { PATH_SIZE = 1024 }; /* The kernel's TRACE_CGROUP_PATH_LEN. */
	struct news *news = is_of_version_2(cgroup) ? begin_news(kind, PATH_SIZE) : NULL;
	if (!news)
		return 0;
	__u64 node = read_u64(cgroup + config.offsets.cgroup_node);
	news->who.key = read_u64(node + config.offsets.node_id);
	news->other.key =
		read_u64(read_u64(node + config.offsets.node_parent) + config.offsets.node_id);
	long size = bpf_probe_read_kernel_str(news->text, PATH_SIZE, (void *)path);
	news->text_size = size > 0 ? (__u32)size - 1 : 0;
	news->is_cut = size == PATH_SIZE;
	send_news(news);
	return 0;
}

SEC("raw_tp/cgroup_mkdir")
int on_mkdir(struct bpf_raw_tracepoint_args *context)
{
	return tell_cgroup(NEWS_CGROUP_MADE, context->args[0], context->args[1]);
}

SEC("raw_tp/cgroup_rmdir")
int on_rmdir(struct bpf_raw_tracepoint_args *context)
{
	return tell_cgroup(NEWS_CGROUP_REMOVED, context->args[0], context->args[1]);
}

/*
 * The recorder runs this once, in its own task, to say which pid namespace is ours. It is attached
 * to nothing, but old libbpf knows a section's type only with the slash.
 */
SEC("raw_tp/none")
int introduce(void *context __attribute__((unused)))
{
	__u64 pid = read_u64(bpf_get_current_task() + config.offsets.task_thread_pid);
	globals.own_level = read_u32(pid + config.offsets.pid_level);
	globals.own_namespace = read_u64(number_at_own_level(pid) + UPID_NAMESPACE);
	return 0;
}
