"""Recordings of made-up machines, with exactly the reads that a test wants."""
import struct
from collections import defaultdict

from reference import recording as fmt
from reference.spool import Batch, Spool

S = 10**9
PER_PKG, SNAPSHOT, UNCORE, CORE_TYPE, NEVER_MULTIPLEXED, FELL_BACK, CANNOT_FIRE, TOOL = (
    1 << n for n in range(8)
)
FITTED, MULTIPLEXED, NO_THREAD_READS = 1 << 9, 1 << 10, 1 << 11
SCHEDULER, FOR_METRICS = 1 << 13, 1 << 14
EXITED, EXITED_WITH_TOTALS, IDLE, FOREIGN = 1, 3, 16, 32
MIXED = 1
MARK, LOST, THROTTLED, CPU_OFFLINE, HAD_FORKED, GAP, GAP_END, LATE_READ = 0, 3, 4, 5, 9, 10, 11, 12
GENERIC = {"cycles": (0, 0), "instructions": (0, 1), "task-clock": (1, 1), "page-faults": (1, 2)}


def topology(sockets=1, cores=2):
    return [dict(socket=s, core=c, node=s) for s in range(sockets) for c in range(cores)]


class Recording:
    def __init__(self, cpus=None, machine=None, **run):
        self.cpus = topology() if cpus is None else cpus
        self.machine = {"host": "made-up", "cpuid": "GenuineIntel-6-55-4"} | (machine or {})
        self.run = {"trial": 1, "command": "test", "keeps_cpus": 1} | run
        self.events, self.others, self.widths, self.ticks = [], [], [], {}
        self.parts, self.notes, self.roots, self.outcome = [], [], [], {}

    def event(self, name, levels="uk", scale=1.0, config=None, inherits=False, **fields):
        kind, generic = GENERIC.get(name.split(":")[0], (4, 0x100 + len(self.events)))
        bits = inherits << 1 | ("u" not in levels) << 4 | ("k" not in levels) << 5
        attr = struct.pack("<IIQQQQQ", kind, 136, config or generic, 0, 0, 0, bits)
        (scale,) = struct.unpack("<Q", struct.pack("<d", scale))
        own = dict(name=name, pmu="cpu", family=len(self.events), group=-1, attr=attr, scale=scale)
        self.events.append(fmt.record("event", **own | fields))
        return len(self.events) - 1

    def task(self, tid=100, comm="task"):
        number = len(self.roots) + 1
        self.roots.append(fmt.record("thread", id=number, root=number, pid=tid, tid=tid, comm=comm))
        return number - 1

    def child(self, tid, comm, reads, exit=None):
        """A descendant of the first task. reads maps (series, time) to (val, ena, run)."""
        number = 1000 + tid
        ids = dict(id=number, parent=1, root=1, pid=tid, tid=tid, comm=comm)
        flags = 0 if exit is None else EXITED_WITH_TOTALS
        self.parts.append(fmt.record("thread", **ids, birth=1, exit=exit or 0, flags=flags))
        for (series, time), (val, ena, run) in reads.items():
            values = [ena, run, *(val if isinstance(val, list) else [val])]
            own = dict(kind=int(time == exit), series=series, thread=number, time=time)
            self.parts.append(fmt.record("part", **own, values=values))

    def note(self, kind, time, **fields):
        self.notes.append(fmt.record("note", kind=kind, time=time, **fields))

    def metric(self, name, expr, **fields):
        self.others.append(fmt.record("metric", **dict(name=name, expr=expr, requested=1) | fields))

    def series(self, events, reads, cpu=0, task=-1, clock=-1, has_slices=0):
        """reads maps times to (val, ena, run), or is one such read at 1 s. val may be a list."""
        events = events if isinstance(events, list) else [events]
        number = len(self.widths)
        self.widths.append(len(events))
        own = dict(cpu=cpu, thread=task, clock=clock, members=events, has_slices=has_slices)
        self.others.append(fmt.record("series", **own))
        for time, (val, ena, run) in (reads if isinstance(reads, dict) else {S: reads}).items():
            self.ticks.setdefault(time, {})[number] = [
                ena,
                run,
                *(val if isinstance(val, list) else [val]),
            ]
        return number

    def count(self, name, value, cpu=0, **fields):
        """An event that ran all the time, on one CPU."""
        return self.series(self.event(name, **fields), (value, S, S), cpu=cpu)

    def blocks(self, number=0, sweep=0, ticks_per_block=3):
        cpus = [
            fmt.record("cpu", **dict(number=n, online=1) | cpu) for n, cpu in enumerate(self.cpus)
        ]
        records = [fmt.record("machine", **self.machine), *cpus, fmt.record("run", **self.run)]
        yield fmt.DEFINITIONS, number, b"".join(records + self.events + self.roots + self.others)
        yield fmt.NOTES, number, b"".join(self.notes)
        yield fmt.PARTS, number, b"".join(self.parts)
        ticks = [(time, sweep, reads) for time, reads in sorted(self.ticks.items())]
        for first in range(0, len(ticks), ticks_per_block):
            yield fmt.TICKS, number, fmt.pack_ticks(ticks[first : first + ticks_per_block])
        yield fmt.OUTCOME, number, fmt.record("outcome", **self.outcome)

    def write(self, path="run.dat", **how):
        with open(path, "wb") as file:
            file.write(fmt.pack_file(list(self.blocks(**how))))
        return path


class Sliced(Recording):
    """As the switch collector records. Say what happened in order of time."""

    def __init__(self, cpus=None, **run):
        own = dict(keeps_threads=1, has_slices=1, collector="switch", interval=S)
        super().__init__(cpus, **own | run)
        self.first_series, self.totals, self.known = {}, {}, {}
        self.records, self.slices = defaultdict(list), defaultdict(list)
        self.notes = defaultdict(bytes)

    def groups(self, *groups, cpus=None):
        """Each is a list of events."""
        for cpu in range(len(self.cpus)) if cpus is None else cpus:
            self.first_series[cpu] = len(self.widths)
            for events in groups:
                self.series(events, {}, cpu=cpu, has_slices=1)

    def tick(self, time):
        return self.ticks.setdefault(time, {})

    def note(self, kind, time, **fields):
        self.notes[time] += fmt.record("note", kind=kind, time=time, **fields)

    def thread(self, time, id, **fields):
        """Its tid is 100 + id. What is not given stays as it was."""
        process = fields.get("process", id)
        new = dict(id=id, pid=100 + process, tid=100 + id, process=process, flags=0, birth=time)
        self.known[id] = self.known.get(id, new) | fields | dict(since=time)
        self.records[time].append(self.known[id])
        self.tick(time)

    def forget(self, time, id):
        self.thread(time, id, flags=EXITED, exit=time)
        self.records[time].append(dict(id=id, flags=fmt.FORGOTTEN, since=time))

    def work(self, time, thread, *reads, cpu=0, **fields):
        """A (val, ena, run) for each group. With no thread, the slice is not kept."""
        values = []
        for series, (val, ena, run) in enumerate(reads, self.first_series[cpu]):
            own = [ena, run, *(val if isinstance(val, list) else [val])]
            before = self.totals.get(series, [0] * len(own))
            self.tick(time)[series] = self.totals[series] = [a + b for a, b in zip(before, own)]
            values += own
        if thread:
            one = fmt.Slice(time, self.first_series[cpu], thread, values, **fields)
            self.slices[time].append(one)

    def batches(self, ticks_per_block):
        times, notes = sorted(self.ticks), sorted(self.notes.items())
        for first in range(0, len(times), ticks_per_block):
            own = times[first : first + ticks_per_block]
            due = b"".join(note for time, note in notes if time <= own[-1])
            notes = [(time, note) for time, note in notes if time > own[-1]]
            threads = [record for time in own for record in self.records[time]]
            threads.sort(key=lambda record: (record["since"], record["flags"] & fmt.FORGOTTEN))
            ticks = [(time, 0, self.ticks[time]) for time in own]
            slices = [one for time in own for one in self.slices[time]]
            yield Batch(due, b"", ticks, b"", b"", threads, slices)

    def write(self, path="run.dat", ticks_per_block=3, blocks_per_span=2, repeats_reads=True):
        spool = Spool(id=0, flags=fmt.HAS_SLICES)
        spool.repeats_reads = repeats_reads
        spool.begin(next(self.blocks())[2])
        for number, batch in enumerate(self.batches(ticks_per_block), 1):
            spool.write(batch)
            if number % blocks_per_span == 0:
                spool.keyframe()
        spool.end(**self.outcome)
        with open(path, "wb") as file:
            file.write(spool.finish()[0])
        return path


def write_trials(path, trials, levels="uk", flags=None, **fields):
    """Each trial is a count of the event x, or a mapping of names to counts; so are the flags."""
    blocks = []
    for number, counts in enumerate(trials):
        recording = Recording(trial=number + 1, has_trials=1, **fields)
        for name, count in (counts if isinstance(counts, dict) else {"x": counts}).items():
            recording.count(name, count, levels=levels, flags=(flags or {}).get(name, 0))
        blocks += recording.blocks(number)
    with open(path, "wb") as file:
        file.write(fmt.pack_file(blocks))
    return path


def write_turns(sides, path="run.dat", outcomes=None):
    """Commands that took turns. `sides` maps each to its trials, as write_trials() takes them.

    outcomes(command, trial) gives the fields of a trial's outcome, and may give its `length`.
    """
    blocks, number = [], 0
    for trial, turn in enumerate(zip(*sides.values()), 1):
        for command, counts in zip(sides, turn):
            recording = Recording(trial=trial, has_trials=1, has_sides=1, command=command)
            if outcomes:
                recording.outcome = dict(has_command=1) | outcomes(command, trial)
            length = recording.outcome.pop("length", S)
            for name, count in (counts if isinstance(counts, dict) else {"x": counts}).items():
                recording.series(recording.event(name), {length: (count, length, length)})
            blocks += recording.blocks(number)
            number += 1
    with open(path, "wb") as file:
        file.write(fmt.pack_file(blocks))
    return path
