"""Reads and writes recordings, from docs/format.md alone."""
import struct
import zlib
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import zstandard

Record = dict[str, Any]
Reads = dict[int, Sequence[int]]  # Series to its ena, run and vals.
MASK = 2**64 - 1
DEFINITIONS, TICKS, STANDING, PARTS, NOTES, OUTCOME, INDEX, TAIL, SLICES, ROSTER = range(1, 11)
SIGNPOST = 11
HAS_SLICES = 2  # An incompatible flag.
FORGOTTEN = 64

# u unsigned, s signed, t text, b bytes, l list.
RECORDS = {
    "anchor": (1, "flags:u piece:u time:u wall:u"),
    "machine": (
        2,
        "host:t kernel:t arch:t cpuid:t model:t paranoid:s smt_on:u has_pmem:u tsc_hz:u slots:u",
    ),
    "cpu": (3, "number:s online:u socket:s die:s cluster:s core:s node:s l1:s l2:s l3:s l4:s"),
    "run": (
        4,
        (
            "id:u trial:u has_trials:u has_sides:u command:t command_line:t build_id:t"
            " read_method:t wall:u monotonic:u interval:u keeps_cpus:u keeps_threads:u"
            " keeps_regions:u follows_children:u counts_cpus:u core_wide:u is_timed_by_command:u"
            " has_slices:u collector:t collector_reason:t parameters:t"
        ),
    ),
    "event": (
        5,
        (
            "name:t pmu:t cgroup:t unit:t metric_id:t filter:t failure:t scale:u flags:u family:u "
            "group:s attr:b"
        ),
    ),
    "metric": (
        6,
        (
            "name:t expr:t groups:t scale_unit:t threshold:t constraint:t description:t pmu:t "
            "ungrouped_in:t requested:u"
        ),
    ),
    "thread": (
        7,
        (
            "id:u parent:u root:u pid:u tid:u flags:u birth:u exit:u comm:t first_comm:t"
            " uncounted:u args:t cgroup:t process:u since:u args_from:u"
        ),
    ),
    "series": (8, "cpu:s thread:s clock:s members:l has_slices:u"),
    "region": (9, "id:u path:t"),
    "part": (10, "kind:u series:u thread:u region:u time:u entries:u values:l wall:u largest:l"),
    "note": (11, "kind:u time:u number:u text:t reach:u series:l"),
    "outcome": (
        12,
        (
            "continues:u has_command:u was_damaged:u status:u user:u system:u peak:u forks:u"
            " counters_per_fork:u alive:u lost:u region_cost:u was_interrupted:u signal:u"
            " switches:u outlived_counting:u switches_seen:u switch_cost:u sliced:u forked_rss:u"
        ),
    ),
    "span": (13, "offset:u recording:u sequence:u time:u flags:u"),
    "cgroup": (14, "path:t"),
}


class Slice(NamedTuple):
    time: int
    series: int  # The first of its CPU's.
    thread: int
    values: Sequence[int]  # ena, run and vals of each of those series.
    cgroup: str | None = None  # None for that of its thread.
    flags: int = 0


def varint(value: int) -> bytes:
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def zigzag(value: int) -> int:
    value &= MASK
    return (value << 1 ^ -(value >> 63)) & MASK


def unzigzag(value: int) -> int:
    return value >> 1 ^ -(value & 1)


def record(of: str, /, **fields: Any) -> bytes:
    number, layout = RECORDS[of]
    body = b""
    for name, kind in (field.split(":") for field in layout.split()):
        value = fields.pop(name, 0 if kind in "us" else b"")
        if kind in "us":
            body += varint(zigzag(value) if kind == "s" else value)
        elif kind == "l":
            body += varint(len(value)) + b"".join(map(varint, value))
        else:
            raw = value.encode(errors="surrogateescape") if isinstance(value, str) else value
            body += varint(len(raw)) + raw
    assert not fields, fields
    return varint(number) + varint(len(body)) + body


def pack_ticks(ticks: Sequence[tuple[int, int, Reads]]) -> bytes:
    """Each tick is (time, sweep, reads). Every column is stored as levels, with no prediction."""
    series = sorted({number for _, _, reads in ticks for number in reads})
    layout = varint(len(ticks)) + varint(len(series))
    columns = [[t[0] for t in ticks], [t[1] for t in ticks], [0] * len(ticks), [0] * len(ticks)]
    for previous, number in zip([-1] + series, series):
        present = [i for i, tick in enumerate(ticks) if number in tick[2]]
        layout += varint(number - previous - 1) + varint(len(ticks) - len(present))
        columns += [present] if len(present) < len(ticks) else []
        columns += map(list, zip(*(ticks[i][2][number] for i in present)))
    for column in columns:
        layout += b"\x18" + varint(zigzag(column[0])) + (b"\0" if len(column) > 1 else b"")
    residuals = b"".join(struct.pack("<Q", zigzag(v)) for column in columns for v in column[1:])
    return layout + b"".join(residuals[plane::8] for plane in range(8))


def pack_slices(threads: bytes, slices: Sequence[Slice] = ()) -> bytes:
    """Every column is stored with no prediction. Without slices, this is a roster too."""
    times = sorted({one.time for one in slices})
    cgroups = sorted({one.cgroup for one in slices if one.cgroup is not None})
    records = threads + b"".join(record("cgroup", path=path) for path in cgroups)
    out = varint(len(records)) + records + varint(len(times))
    out += b"".join(varint(time - before) for before, time in zip([0] + times, times))
    ticks = {time: number for number, time in enumerate(times)}
    numbers = {path: number for number, path in enumerate([None, *cgroups])}
    rows = [
        [ticks[s.time], s.series, s.thread, numbers[s.cgroup], s.flags, *s.values] for s in slices
    ]
    width = max(map(len, rows), default=0)
    out += varint(len(rows)) + varint(width) + b"\x08\0\0" * width
    for column in zip(*(row + [0] * (width - len(row)) for row in rows)):
        residuals = struct.pack(f"<{len(column)}Q", *map(zigzag, column))
        out += b"".join(residuals[plane::8] for plane in range(8))
    return out


def with_crc(header: bytes) -> bytes:
    return header + struct.pack("<I", zlib.crc32(header))


def pack_header(flags: int = 0, version: int = 1, piece: int = 0, id: int = 0) -> bytes:
    """A later version gets a compatible flag, as it might."""
    own = max(version, 2) if flags & HAS_SLICES else version
    fields = struct.pack("<HHIIIQ", own, 36, version - 1, flags, piece, id)
    return with_crc(b"\x89RECREP\n" + fields)


def pack_block(kind: int, recording: int, sequence: int, payload: bytes) -> bytes:
    frame: bytes = zstandard.ZstdCompressor(write_checksum=True).compress(payload)
    fields = struct.pack("<5I", kind, recording, sequence, len(frame), len(payload))
    return with_crc(b"\xb1RRB" + fields) + frame


def pack_ending(recording: int, sequence: int, spans: bytes = b"") -> bytes:
    """The index and the tail, which take two numbers of the sequence."""
    index = pack_block(INDEX, recording, sequence, spans)
    tail = struct.pack("<5I", TAIL, recording, sequence + 1, 0, len(index))
    return index + with_crc(b"\xb1RRB" + tail)


def pack_file(blocks: Sequence[tuple[int, int, bytes]], flags: int = 0, version: int = 1) -> bytes:
    """Each block is (type, recording, payload). An empty index and the tail are added."""
    out = pack_header(flags, version)
    for sequence, (kind, recording, payload) in enumerate(blocks):
        out += pack_block(kind, recording, sequence, payload)
    return out + pack_ending(blocks[-1][1], len(blocks))


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, size: int) -> bytes:
        self.at += size
        return self.data[self.at - size : self.at]

    def varint(self) -> int:
        value = shift = 0
        while True:
            (byte,) = self.take(1)
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value


def blocks_of(data: bytes) -> Iterator[tuple[int, int, int, bytes]]:
    """(offset, type, recording, payload) of each block of an undamaged file."""
    assert data[:36] == with_crc(data[:32])
    (at,) = struct.unpack_from("<H", data, 10)
    while at < len(data):
        assert data[at : at + 28] == with_crc(data[at : at + 24])
        kind, recording, _, stored, raw = struct.unpack_from("<5I", data, at + 4)
        frame = data[at + 28 : at + 28 + stored]
        yield at, kind, recording, zstandard.decompress(frame, raw) if stored else b""
        at += 28 + stored


def records_of(payload: bytes, of: str) -> Iterator[Record]:
    outer = Cursor(payload)
    while outer.at < len(payload):
        number, body = outer.varint(), Cursor(outer.take(outer.varint()))
        if number != RECORDS[of][0]:
            continue
        fields: Record = {}
        for name, kind in (field.split(":") for field in RECORDS[of][1].split()):
            value = body.varint() if body.at < len(body.data) else 0
            if kind in "us":
                fields[name] = unzigzag(value) if kind == "s" else value
            else:
                fields[name] = (
                    [body.varint() for _ in range(value)] if kind == "l" else body.take(value)
                )
        yield fields


def unpack_columns(cursor: Cursor, lengths: Sequence[int]) -> list[list[int]]:
    described = []
    for length in lengths:
        (mode,) = cursor.take(1)
        distance = cursor.varint() if mode & 0x20 else 0
        first = unzigzag(cursor.varint())
        described.append((mode, distance, first, unzigzag(cursor.varint()) if length > 1 else 0))
    residuals = [[0] * (length - 1) for length in lengths]
    for plane in range(8):
        for (mode, *_), own in zip(described, residuals):
            for i, byte in enumerate(cursor.take(len(own) if mode & 0xF > plane else 0)):
                own[i] |= byte << 8 * plane
    columns: list[list[int]] = []
    for (mode, distance, first, bias), own in zip(described, residuals):
        values = [first]
        for residual in own:
            values.append((0 if mode & 0x10 else values[-1]) + bias + unzigzag(residual))
        reference = columns[-distance] if distance else [0] * len(values)
        columns.append([(value + other) & MASK for value, other in zip(values, reference)])
    return columns


def tick_reads(data: bytes) -> Iterator[tuple[int, int, int, int, int, int]]:
    """(time, series, event, val, ena, run) of each read that was taken at a tick."""
    series: list[Record] = []
    for _, kind, _, payload in blocks_of(data):
        if kind == DEFINITIONS:
            series = list(records_of(payload, "series"))
        if kind != TICKS:
            continue
        cursor = Cursor(payload)
        count, number, tracks, lengths = cursor.varint(), -1, [], []
        for _ in range(cursor.varint()):
            number += 1 + cursor.varint()
            present = count - cursor.varint()
            tracks.append((number, present))
            lengths += [present] * ((present < count) + 2 + len(series[number]["members"]))
        columns = iter(unpack_columns(cursor, [count] * 4 + lengths))
        times = [next(columns) for _ in range(4)][0]
        for number, present in tracks:
            ticks = next(columns) if present < count else list(range(count))
            ena, run = next(columns), next(columns)
            for event in series[number]["members"]:
                for tick, *read in zip(ticks, next(columns), ena, run):
                    yield times[tick], number, event, read[0], read[1], read[2]


def unpack_slices(payload: bytes) -> tuple[list[Record], list[Slice]]:
    """Its thread records and its slices, whose values keep their padding."""
    cursor = Cursor(payload)
    records = cursor.take(cursor.varint())
    cgroups = [None] + [one["path"].decode() for one in records_of(records, "cgroup")]
    times = list(accumulate(cursor.varint() for _ in range(cursor.varint())))
    count, width = cursor.varint(), cursor.varint()
    described = [(cursor.take(1)[0], cursor.varint(), cursor.varint()) for _ in range(width)]
    columns: list[list[int]] = []
    for planes, distance, bias in described:
        own = [cursor.take(count) for _ in range(planes)]
        values: list[int] = []
        for i in range(count):
            if distance == width:
                reference = values[-1] if values else 0
            else:
                reference = columns[-distance][i] if distance else 0
            residual = int.from_bytes(bytes(plane[i] for plane in own), "little")
            values.append((unzigzag(bias) + unzigzag(residual) + reference) & MASK)
        columns.append(values)
    slices = [
        Slice(times[tick], series, thread, rest, cgroups[cgroup], flags)
        for tick, series, thread, cgroup, flags, *rest in zip(*columns)
    ]
    return list(records_of(records, "thread")), slices


def slices_of(data: bytes) -> Iterator[tuple[Record, Slice]]:
    """Each slice of an undamaged file, with the record that held for its thread then."""
    roster: dict[int, Record] = {}
    for _, kind, _, payload in blocks_of(data):
        if kind not in (SLICES, ROSTER):
            continue
        threads, slices = unpack_slices(payload)
        if kind == ROSTER:
            roster = {}
        # At one tick: records, then slices, then what is forgotten.
        steps: list[tuple[int, int, Any]] = [(one.time, 1, one) for one in slices]
        steps += [(one["since"], 2 if one["flags"] & FORGOTTEN else 0, one) for one in threads]
        for _, rank, one in sorted(steps, key=lambda step: step[:2]):
            if rank == 0:
                roster[one["id"]] = one
            elif rank == 1:
                yield roster[one.thread], one
            else:
                del roster[one["id"]]
