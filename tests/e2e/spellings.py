"""Random lists of events, as tokens, for a machine; and the same with filler between the tokens."""
import random
from dataclasses import dataclass, field

SOFTWARE = (
    "cpu-clock task-clock page-faults faults context-switches cs cpu-migrations migrations "
    "minor-faults major-faults alignment-faults emulation-faults dummy bpf-output cgroup-switches"
).split()
HARDWARE = (
    "cycles cpu-cycles instructions cache-references cache-misses branches branch-instructions "
    "branch-misses bus-cycles stalled-cycles-frontend idle-cycles-frontend "
    "stalled-cycles-backend idle-cycles-backend ref-cycles"
).split()
CACHES = (
    "L1-dcache l1-d l1d L1-data L1-icache l1-i l1i L1-instruction LLC L2 dTLB d-tlb Data-TLB "
    "iTLB i-tlb Instruction-TLB branch bpu btb bpc node"
).split()
INSTRUCTION_CACHES = (
    "L1-icache l1-i l1i L1-instruction iTLB i-tlb Instruction-TLB branch bpu btb bpc".split()
)
OPERATIONS = (
    "load loads read store stores write prefetch prefetches speculative-read speculative-load"
).split()
RESULTS = "refs Reference ops access misses miss".split()
NAMES = ["x", "my_event", "a.b-c", "a:b", "'a,b'", "'R:q=A.B,c'", "\\'a.b\\'", '"x"', "cycles"]
FILLER = [" ", " ", "  ", "\t", "\n", "\r\n", "\\\n", *"\"'\\;()$#%&+|`<>", "\u00a0", "\u201c"]
WRAPPERS = ["'{}'", '"{}"', " {} ", "{}\n", "\\'{}\\'", "({})", "\u2018{}\u2019", "\"'{}'\""]


@dataclass
class Pmu:
    spellings: list
    fields: dict  # The width of each, in bits.
    aliases: list  # None of them sets a field in `free`.
    free: list = field(default_factory=lambda: ["edge"])


@dataclass
class Vocabulary:
    pmus: list
    names: list  # Aliases and vendor events that need no PMU.
    tracepoints: list = field(default_factory=list)
    is_hybrid: bool = False


class Generator(random.Random):
    def __init__(self, seed, vocabulary):
        super().__init__(seed)
        self.vocabulary = vocabulary

    def maybe(self, tokens, chance=0.5):
        return tokens if self.random() < chance else []

    def number(self, value):
        return self.choice(["{}", "0{}", "0x{:x}", "0x{:X}", "0x{:020x}"]).format(value)

    def any_case(self, name):
        return self.choice([name, name, name.upper(), name.title()])

    def modifiers(self):
        letters = self.sample("ukhIGHpPS", self.randint(1, 3))
        return "".join(letters).replace("p", "p" * self.randint(1, 3))

    def ending(self, terms=None):
        """Terms, modifiers or both. The terms are those that any event takes."""
        if terms is None:
            terms = self.joined(self.common_terms())
        return self.choice(
            [[], [], [":"], [":", self.modifiers()], [":", self.modifiers()], self.slashed(terms)]
        )

    def slashed(self, terms):
        return ["/", *terms, "/", *self.maybe([self.modifiers()])]

    def joined(self, parts):
        return [token for part in parts for token in [",", *part]][1:]

    def common_terms(self):
        terms = [
            ["name", "=", self.choice(NAMES)],
            ["period", *self.maybe(["=", self.number(1000)], 0.8)],
            ["percore", *self.maybe(["=", self.number(self.randint(0, 1))])],
            ["metric-id", "=", "m"],
            ["config2", "=", self.number(self.getrandbits(64))],
        ]
        return self.sample(terms, self.randint(0, 2))

    def field_term(self, pmu, name):
        """Now and then the value is one too many for the field."""
        most = (1 << pmu.fields[name]) - 1
        value = self.choices([0, self.randint(0, most), most, most + 1], [1, 8, 2, 1])[0]
        return [name, *self.maybe(["=", self.number(value)], 0.85)]

    def software(self):
        return [self.choice(SOFTWARE), *self.ending()]

    def hardware(self):
        return [self.choice(HARDWARE), *self.ending()]

    def cache(self):
        parts = self.maybe([self.choice(OPERATIONS)], 0.8) + self.maybe([self.choice(RESULTS)])
        self.shuffle(parts)
        tokens = [self.choice(CACHES)] + [token for part in parts for token in ("-", part)]
        if tokens[:3] == ["branch", "-", "misses"]:
            return self.cache()  # That is the hardware event.
        if not self.vocabulary.is_hybrid:
            return tokens + self.ending()
        # There perf reads no further than the name, and may drop an impossible event unsaid.
        may_be_impossible = tokens[0] in INSTRUCTION_CACHES and set(parts) & set(OPERATIONS[3:])
        return self.cache() if may_be_impossible else tokens

    def raw(self):
        digits = self.choice(["{:x}", "{:X}", "{:020x}"]).format(self.getrandbits(24) | 1 << 24 | 1)
        return ["r" + digits, *self.ending()]

    def numeric(self):
        kind = self.choice([0, 1, 4] if self.vocabulary.is_hybrid else [0, 1, 3, 4, 100, 999])
        return [self.number(kind), ":", self.number(self.randint(1, 6)), *self.ending()]

    def breakpoint(self):
        return [
            "mem:",
            self.number(self.randint(1, 1 << 20) * 16),
            *self.maybe(["/", self.number(self.choice([0, 1, 2, 4, 8]))]),
            *self.maybe([":", self.choice(["w", "rw", "wr", "x"])], 0.7),
            *self.maybe([":", self.modifiers()]),
        ]

    def tracepoint(self):
        system, name = self.choice(self.vocabulary.tracepoints).split(":")
        return [system, ":", name, *self.ending(terms=[])]

    def name(self):
        name, ending = self.choice(self.vocabulary.names), self.ending()
        # Before terms, perf minds the case of a name that has a hyphen.
        return [name if "-" in name and "/" in ending else self.any_case(name), *ending]

    def with_fields(self):
        pmu = self.choice(self.vocabulary.pmus)
        names = self.sample(sorted(pmu.fields), self.randint(0, 3))
        terms = [self.field_term(pmu, name) for name in names] + self.common_terms()
        high = self.randint(1, 255) << 48
        terms += self.choice(
            [[], [], [["config", "=", self.number(high)]], [[f"r{high:x}"]], [[f"r{high:#x}"]]]
        )
        self.shuffle(terms)
        return [self.choice(pmu.spellings), *self.slashed(self.joined(terms))]

    def with_alias(self):
        pmu = self.choice(self.vocabulary.pmus)
        alias = self.any_case(self.choice(pmu.aliases))
        terms = [self.choice([[alias], [alias], ["event", "=", alias], [alias, "=", "1"]])]
        terms += self.maybe([self.field_term(pmu, self.choice(pmu.free))]) + self.common_terms()
        self.shuffle(terms)
        return [self.choice(pmu.spellings), *self.slashed(self.joined(terms))]

    def event(self):
        kinds = [self.software, self.hardware, self.cache, self.raw, self.numeric, self.name]
        kinds += [self.with_fields, self.with_alias] * 2 + [self.breakpoint]
        if self.vocabulary.tracepoints:
            kinds.append(self.tracepoint)
        return self.choice(kinds)()

    def group(self):
        """perf stops at a leader that it cannot open, so the leader is a software event."""
        kinds = [self.software]
        if not self.vocabulary.is_hybrid:
            kinds += [self.hardware, self.cache, self.raw]
        members = [[self.choice(SOFTWARE[:-3]), *self.maybe([":", self.choice("ukh")])]]
        members += [self.choice(kinds)() for _ in range(self.randint(0, 2))]

        tokens = self.joined(members)
        label = self.maybe([self.choice(["g", "my_group", "'a-b'"])], 0.3)
        return [*label, "{", *tokens, "}", *self.maybe([":", self.choice(["u", "k", "hu", "D"])])]

    def events(self):
        count = self.choice([1, 1, 2])
        return self.joined(
            [self.group() if self.random() < 0.15 else self.event() for _ in range(count)]
        )

    def with_filler(self, tokens):
        text = ""
        for before, token in zip([None, *tokens], tokens):
            # A name's value is free text, in which filler counts.
            is_in_name = token in NAMES or before in NAMES or before == "m" or token == "m"
            if not is_in_name and self.random() < 0.2:
                text += self.choice(FILLER)
            text += token
        return self.choice(WRAPPERS + ["{}"] * 4).format(text)
