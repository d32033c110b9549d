"""Seeded random SQL over an export, with constants that its rows have and some that they lack."""
import random

# Columns that mean the same. The first four kinds are those that a scan is narrowed by.
KINDS = [
    {"name"},
    {"cpu"},
    {"event"},
    {"time_ns", "start_ns", "end_ns", "birth_ns", "exit_ns"},
    {"thread", "parent"},
    {"pid", "tid"},
    {"comm", "first_comm"},
    {"socket"},
    {"kind"},
    {"state"},
    {"recording", "trial"},
]
JOINS = ["join", "join", "left join", "cross join"]
FULL_JOINS = ["right join", "full join"]


def literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "null" if value is None else repr(value)


class Queries:
    def __init__(self, seed, export, has_full_joins):
        self.joins = JOINS + (FULL_JOINS if has_full_joins else [])
        self.random, self.export = random.Random(seed), export
        tables = [name for (name,) in export.execute("select name from sqlite_master order by 1")]
        self.columns = {
            table: [column[1] for column in export.execute(f"pragma table_info({table})")]
            for table in tables
            if export.execute(f"select * from {table}").fetchone()
        }

    def pick(self, *choices):
        return self.random.choice(choices)

    def table(self):
        narrowed = [name for name in ("deltas", "thread_deltas", "reads") if name in self.columns]
        return self.pick(*self.columns, *narrowed, *narrowed)

    def constant(self, table, column):
        found = self.export.execute(f"select distinct {column} from {table} order by 1")
        (value,) = self.pick(*found)
        if self.random.random() < 0.7:
            return literal(value)
        if isinstance(value, int):
            odd = [value - 1, value + 1, value + 0.5, value - 0.5, float(value), str(value)]
            return literal(self.pick(*odd, -1, 0, 2**32 + value, 1e30, -1e30, None, "x"))
        return self.pick(literal(str(value).upper()) + " collate nocase", "'x'", "1", "null")

    def condition(self, alias, table):
        known = [name for kind in KINDS for name in self.columns[table] if name in kind]
        narrowing = [name for name in known if any(name in kind for kind in KINDS[:4])]
        column = self.pick(*known, *narrowing, *narrowing)
        own, a, b = f"{alias}.{column}", self.constant(table, column), self.constant(table, column)
        if self.random.random() < 0.1:
            return f"({self.condition(alias, table)} or {self.condition(alias, table)})"
        return self.pick(
            *[f"{own} = {a}"] * 3,
            f"{own} {self.pick('<', '<=', '>', '>=')} {a}",
            f"{own} {self.pick('<', '<=', '>', '>=')} {a}",
            f"{own} {self.pick('!=', 'is', 'is not')} {a}",
            f"{own} between {a} and {b}",
            f"{own} in ({a}, {b})",
            f"{own} {self.pick('=', '<', '>=')} (select {a})",
        )

    def conditions(self, alias, table, most=2):
        count = self.random.randint(0, most)
        return " and ".join(self.condition(alias, table) for _ in range(count)) or "1"

    def link(self, a, a_table, b, b_table):
        pairs = [
            (x, y)
            for kind in KINDS
            for x in self.columns[a_table]
            for y in self.columns[b_table]
            if x in kind and y in kind
        ]
        operators = "=", "=", "=", "is", "<=", ">"
        links = [
            f"{a}.{x} {self.pick(*operators)} {b}.{y}{self.pick('', '', ' + 1')}"
            for x, y in self.random.sample(pairs, min(len(pairs), self.random.randint(1, 3)))
        ]
        return " and ".join([*links, self.conditions(b, b_table, 1)])

    def shown(self, alias, table):
        names = self.random.sample(self.columns[table], 3)
        names += [self.pick("rowid", "oid", "_rowid_")] * (self.random.random() < 0.1)
        return ", ".join(f"{alias}.{name}" for name in names)

    def scan(self):
        table = self.table()
        shown = self.pick("*", self.shown("a", table))
        return f"select {shown} from {table} a where {self.conditions('a', table, 3)}"

    def join(self):
        a, b, c = self.table(), self.table(), self.table()
        tables = f"{a} a {self.pick(*self.joins)} {b} b on {self.link('a', a, 'b', b)}"
        if self.random.random() < 0.3:
            tables += f" {self.pick(*self.joins)} {c} c on {self.link('b', b, 'c', c)}"
        shown = f"{self.shown('a', a)}, {self.shown('b', b)}"
        return f"select {shown} from {tables} where {self.conditions('a', a)}"

    def subquery(self):
        a, b = self.table(), self.table()
        inner = f"from {b} b where {self.link('a', a, 'b', b)}"
        shown, where = self.shown("a", a), self.conditions("a", a)
        return self.pick(
            f"select {shown}, (select count(*) {inner}) from {a} a where {where}",
            f"select {shown}, (select max({self.pick(*self.columns[b])}) {inner}) from {a} a",
            f"select {shown} from {a} a where {where} and {self.pick('', 'not')}"
            f" exists (select 1 {inner})",
        )

    def any(self):
        return self.pick(self.scan, self.scan, self.join, self.join, self.subquery)()
