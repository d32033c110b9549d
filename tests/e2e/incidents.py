"""Made-up recordings in which something happens, for the page, the browser and the exports."""
import random

import made_up
from made_up import CPU_OFFLINE, EXITED, IDLE, MARK, MULTIPLEXED, SCHEDULER, Recording, S, Sliced

MS = S // 1000
WALL = 1700000000 * S  # 2023-11-14 22:13:20 UTC
MACHINE = dict(host="web1", kernel="6.1.0-test", arch="x86_64", model="Made-up Xeon")


def clock_events(made):
    """A group of task-clock, page-faults and wait-clock."""
    never = made_up.NEVER_MULTIPLEXED
    return [
        made.event("task-clock", scale=1e-6, unit="msec", flags=never),
        made.event("page-faults", flags=never),
        made.event("wait-clock", scale=1e-6, unit="msec", flags=never | SCHEDULER),
    ]


def backup():
    """20 s on two sockets. A server runs all the time, and from 12 to 15 s a backup slows it.

    The backup starts as sh, and is tar from its second tick on.
    """
    how = dict(counts_cpus=1, wall=WALL, monotonic=100 * S, command="system wide")
    made = Sliced(made_up.topology(2, 2), command_line="rec -a -I 1000", **how)
    made.machine |= MACHINE
    made.outcome = dict(has_command=1, status=3)
    made.groups(clock_events(made))
    made.thread(S, 1, comm="server", birth=0, cgroup="/web", args="server --port 80")
    made.thread(S, 2, comm="worker", birth=0, cgroup="/web", process=1)
    made.thread(S, 9, comm="<idle>", birth=0, pid=0, tid=0, flags=IDLE)
    made.note(MARK, 4 * S, text="serve")
    made.note(MARK, 12 * S, text="nightly")
    made.note(CPU_OFFLINE, 18 * S, number=1)
    for second in range(1, 21):
        now, is_slow = second * S, 12 < second <= 15
        if second == 13:
            made.thread(now, 3, comm="sh", birth=12 * S + 250 * MS, cgroup="/cron", parent=1)
        if second == 14:
            made.thread(now, 3, comm="tar", args="tar czf /backup/home.tgz /home")
        if second == 15:
            made.thread(now, 3, flags=EXITED, exit=14 * S + 750 * MS)
        made.work(now, 1, ([200 * MS, 100 + second, 0], S, S), cpu=0)
        made.work(now, 2, ([300 * MS, 10 * second, 400 * MS * is_slow], S, S), cpu=1)
        made.work(now, 3 if is_slow else 9, ([700 * MS * is_slow, 5000 * is_slow, 0], S, S), cpu=3)
    return made


def rotating(ticks=200, cpus=2, seed=1):
    """A top-down tree whose events share counters. It is front-end bound, then memory bound."""
    chance = random.Random(seed)
    made = Recording(made_up.topology(1, cpus), interval=100 * MS, wall=WALL, counts_cpus=1)
    shares = dict(front=(0.5, 0.1), back=(0.2, 0.6), memory=(0.05, 0.45), good=(0.3, 0.3))
    events = {name: made.event(name, flags=MULTIPLEXED) for name in shares}
    slots = made.event("slots")
    for cpu in range(cpus):
        reads, totals = {name: {} for name in ["slots", *shares]}, {}
        for tick in range(1, ticks + 1):
            now = tick * 100 * MS
            reads["slots"][now] = (tick * 10**8, now, now)
            for name, by_half in shares.items():
                run = int(100 * MS * chance.uniform(0.4, 0.6))
                val = int(run * by_half[tick > ticks // 2] * chance.uniform(0.8, 1.2))
                totals[name] = [a + b for a, b in zip(totals.get(name, (0, 0)), (val, run))]
                reads[name][now] = (totals[name][0], now, totals[name][1])
        for name, event in (events | dict(slots=slots)).items():
            made.series(event, reads[name], cpu=cpu)
    tree = [
        ("tma_frontend_bound", "front / slots", "TopdownL1"),
        ("tma_backend_bound", "back / slots", "TopdownL1"),
        ("tma_memory_bound", "memory / slots", "TopdownL2;tma_backend_bound_group"),
        (
            "tma_core_bound",
            "tma_backend_bound - tma_memory_bound",
            "TopdownL2;tma_backend_bound_group",
        ),
        ("tma_retiring", "good / slots", "TopdownL1"),
    ]
    for name, expr, groups in tree:
        made.metric(name, expr, groups=groups, scale_unit="100%", threshold=f"{name} > 0.4")
    return made


def many_cpus(cpus=256, events=16, ticks=720):
    """An hour in which every CPU is busy, and CPU 200 has a fifth more cycles for a minute."""
    made = Recording(made_up.topology(2, cpus // 2), interval=5 * S, wall=WALL, counts_cpus=1)
    group = [made.event(name) for name in ["cycles", "instructions", *"abcdefghijklmn"][:events]]
    for cpu in range(cpus):
        reads, cycles = {}, 0
        for tick in range(1, ticks + 1):
            cycles += (
                15 * 10**9 + cpu * 10**6 + 3 * 10**9 * (cpu == 200 and 400 < tick <= 412)
            )
            reads[tick * 5 * S] = ([cycles // (n + 1) for n in range(events)], *[tick * 5 * S] * 2)
        made.series(group, reads, cpu=cpu)
    return made


def many_threads(threads=10000, ticks=100, turns=10):
    """Each is a process that runs in some ticks. One, the burst, is small but for one tick."""
    made = Sliced(counts_cpus=1, wall=WALL)
    made.groups(clock_events(made), cpus=[0])
    for id in range(1, threads + 1):
        name = "burst" if id == threads else f"job{id}"
        made.thread(S, id, comm=name, birth=0, args=f"{name} --shard {id} " + "x" * 200)
    for tick in range(1, ticks + 1):
        for id in range(1 + tick % (ticks // turns), threads, ticks // turns):
            made.work(tick * S, id, ([MS + id, 10**6 + id, 1000 * id], MS, MS))
        if tick == ticks // 2:
            made.work(tick * S, threads, ([MS, 5 * 10**6, 0], MS, MS))
    return made
