"""Lays batches out in files as a recorder does: with keyframes, an index, and rotation."""
from collections.abc import Sequence
from dataclasses import dataclass

from reference import recording as fmt

HAS_NOTES, HAS_PARTS = 4, 8


@dataclass
class Batch:
    """What is written at one flush. The carried records are those that a new file starts with."""

    notes: bytes
    parts: bytes
    ticks: Sequence[tuple[int, int, fmt.Reads]]
    carried_notes: bytes
    carried_threads: bytes


class Spool:
    def __init__(self, id: int) -> None:
        self.id = id
        self.finished: list[bytes] = []
        self.file = fmt.pack_header(id=id)
        self.spans: list[dict[str, int]] = []
        self.recording, self.sequence = -1, 0
        self.definitions = b""
        self.standing: fmt.Reads = {}
        self.last_tick = (0, 0)

    def put(self, kind: int, payload: bytes, span_flag: int = 0) -> None:
        if payload:
            self.file += fmt.pack_block(kind, self.recording, self.sequence, payload)
            self.sequence += 1
            self.spans[-1]["flags"] |= span_flag

    def keyframe(self) -> None:
        where = dict(offset=len(self.file), recording=self.recording, sequence=self.sequence)
        self.spans.append(where | dict(time=self.last_tick[0], flags=0))
        self.put(fmt.DEFINITIONS, fmt.record("anchor", piece=len(self.finished)) + self.definitions)
        if self.standing:
            self.put(fmt.STANDING, fmt.pack_ticks([(*self.last_tick, self.standing)]))

    def begin(self, definitions: bytes) -> None:
        self.recording += 1
        self.definitions, self.standing, self.last_tick = definitions, {}, (0, 0)
        self.keyframe()

    def write(self, batch: Batch) -> None:
        self.put(fmt.NOTES, batch.notes, HAS_NOTES)
        self.put(fmt.PARTS, batch.parts, HAS_PARTS)
        self.put(fmt.TICKS, fmt.pack_ticks(batch.ticks))
        for time, sweep, reads in batch.ticks:
            self.standing |= reads
            self.last_tick = time, sweep

    def end(self, **outcome: int) -> None:
        self.put(fmt.OUTCOME, fmt.record("outcome", **outcome))

    def finish(self) -> list[bytes]:
        """The files so far."""
        spans = b"".join(fmt.record("span", **span) for span in self.spans)
        self.finished.append(self.file + fmt.pack_ending(self.recording, self.sequence, spans))
        self.sequence += 2
        return self.finished

    def rotate(self, last: Batch) -> None:
        self.end(continues=1)
        self.finish()
        self.file, self.spans = fmt.pack_header(piece=len(self.finished), id=self.id), []
        self.keyframe()
        self.put(fmt.NOTES, last.carried_notes, HAS_NOTES)
        self.put(fmt.PARTS, last.carried_threads, HAS_PARTS)
