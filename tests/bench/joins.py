"""SQL in place, beside SQLite on the export of the same file. perf has neither."""
import shutil

from measure import Command, output_of, peak_megabytes
from rows import ROUNDS, limit_row, milliseconds, number, row

THREAD_QUERIES = {
    "threads with their parents": """select c.comm, p.comm, c.exit_ns - c.birth_ns as ns
        from threads c join threads p on p.thread = c.parent order by ns desc limit 10""",
    "each thread's children, by a subquery": """select
        max((select count(*) from threads c where c.parent = p.thread)) from threads p""",
    "descendants, recursively": """with recursive tree(thread) as (
        select thread from threads where parent is null union
        select t.thread from threads t join tree on t.parent = tree.thread)
        select count(*) from tree""",
    "thread_deltas join threads": """select first_comm, sum(count)
        from thread_deltas join threads using (tid) group by 1""",
    "results join threads": """select first_comm, sum(count)
        from results join threads using (tid) group by 1""",
}
CPU_QUERIES = {
    "deltas alone": "select socket, sum(count) from deltas group by 1",
    "deltas join cpus": """select c.socket, sum(count)
        from cpus c join deltas d using (cpu) group by 1""",
    "reads join events": "select name, max(val) from events join reads using (event) group by 1",
    "deltas with the tick before": """select max(b.count - a.count) from deltas a
        join deltas b on b.start_ns = a.end_ns and b.cpu = a.cpu and b.name = a.name""",
}


def query_rows(queries: dict[str, str], *flags: str) -> None:
    output_of("rep", *flags, "--sqlite", "run.db")
    for name, query in queries.items():
        commands: list[Command] = [["rep", *flags, "--sql", query], ["sqlite3", "run.db", query]]
        ours, theirs = milliseconds(commands, ROUNDS)
        row(f"{name} (ms; sqlite3 on the export takes {number(theirs)})", number(ours), *[""] * 4)


def memory_rows() -> None:
    for ticks in 1250, 12500:
        output_of("synthesize", f"{ticks}.dat", 8, ticks)
    queries = {name: CPU_QUERIES[name] for name in list(CPU_QUERIES)[1:]}
    for name, query in ({"deltas as a table": "select * from deltas"} | queries).items():
        short, long = (peak_megabytes(["rep", f"{n}.dat", "--sql", query]) for n in (1250, 12500))
        limit_row(f"{name}: memory for ten times the rows ({number(long)} MB)", long / short, 1.1)


def joins() -> None:
    if not shutil.which("sqlite3"):
        row("joins: skipped, since sqlite3 is not there", *[""] * 5)
        return
    output_of("rec", "known", "processes", 2400)
    query_rows(THREAD_QUERIES, "--per-thread")
    output_of("synthesize", "run.dat", 8, 1250)
    query_rows(CPU_QUERIES)
    memory_rows()
