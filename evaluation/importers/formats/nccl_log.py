"""The text of nccl-tests, as it comes out of a job: among NCCL's own logging, and maybe cut off."""

import re
from collections.abc import Iterator

import attrs

from evaluation.errors import InputError
from evaluation.importers.source import Source

_COLLECTIVES = "all_reduce all_gather reduce_scatter alltoall alltoallv broadcast reduce gather"
_NAMES = {name.replace("_", ""): name for name in _COLLECTIVES.split()}
_NAMES |= {name: name for name in ("scatter", "sendrecv", "hypercube")}
_IN_FILE_NAME = re.compile("|".join(sorted(_NAMES, key=len, reverse=True))).search
_WIDTHS = {"float": 4, "double": 8, "half": 2}

_OWN_LINE = re.compile(r"# nThread \d+ nGpus \d+|# +size +count +type .*algbw +busbw").search
# What `mpirun --tag-output`, `srun --label` and a terminal's colours add.
_ADDED = re.compile(r"\[\d+,\d+\]<std(?:out|err)>:|^\d+: |\x1b\[[\d;]*m")
_LOGGING = re.compile(r":\d+:\d+ \[\d+\] (?:\S+ )?NCCL (?:INFO|WARN|TRACE)").search
_PROGRAM = re.compile(r"(?<![\w-])([a-z_]+)_perf(?:_mpi)?(?![\w.])").search
_RANK = re.compile(
    r"# +Rank +(\d+) (?:Group +(\d+) )?Pid +\d+ on +(\S+) +device +(\d+ \[\S+\]) *(.*)"
).match
_VERSION = re.compile(r"\b[NR]CCL version:? +(?:: )?(\d+\.\d+\.\d+)").search
_PACKED_VERSION = re.compile(r"\b[nr]ccl-library=(\d+)(\d\d)(\d\d)\b").search
_ROW = re.compile(r"(\d+)\s+(\d+)\s+([a-z]\w*)(?:\s+([a-z]+)\b(?!/))?(.*)").fullmatch
_FAILURE = re.compile(r"Test (?:NCCL|CUDA|HIP) failure.*|Test timeout.*").search
_VERDICT = re.compile(r"# (Out of bounds values|Avg bus bandwidth) *: *(\S+) *(FAILED)?").match


@attrs.define
class Row:
    params: dict[str, object]
    figures: dict[str, float] = attrs.Factory(dict)
    failure: str | None = None


@attrs.define
class Test:
    """One program's table. The GPUs are those of its first host."""

    name: str
    params: dict[str, object] = attrs.Factory(dict)
    rows: list[Row] = attrs.Factory(list)
    gpus: list[str | None] = attrs.Factory(list)
    hostname: str | None = None
    version: str | None = None


def recognizes(source: Source) -> bool:
    return not source.is_json and bool(_OWN_LINE(source.head))


def collective(name: str) -> str:
    """`AllReduce` as `all_reduce`, after its program."""
    return _NAMES.get(name.lower().replace("_", ""), name)


def params_of(size: int, type: str, op: str | None) -> dict[str, object]:
    return {"size": size, "type": type, "op": None if op in ("none", "") else op}


def tests(source: Source) -> list[Test]:
    tables, program, version = [_Table()], None, None
    for line in _lines(source):
        table = tables[-1]
        is_header = line.startswith("#") and line[1:].split()[:2] == ["size", "count"]
        if (line.startswith("# nThread") and table.has_begun) or (is_header and table.has_ended):
            tables.append(table := _Table())
        if line.startswith("# nThread") or (is_header and not table.has_begun):
            table.has_begun, table.test.name, program = True, program or "", None
            table.test.version, version = version or table.test.version, None
        if packed := _PACKED_VERSION(line):  # Like the program's name, it comes before the table.
            version = ".".join(str(int(part)) for part in packed.groups())
        if (named := _PROGRAM(line)) and not re.search("concluded|exit|Pid", line):
            program = collective(named[1])
        table.take(line)
    for number, table in enumerate(tables, start=1):
        table.finish(source, f" {number}" if len(tables) > 1 else "")
    return [table.test for table in tables]


def _lines(source: Source) -> Iterator[str]:
    """Without NCCL's logging, which may interrupt a row between its size and its times."""
    hosts, start = set[str](), ""
    for line in source.lines():
        line = _ADDED.sub(" ", line).strip()
        if rank := _RANK(line):
            hosts |= {rank[3], rank[3].partition(".")[0]}
        if logging := _LOGGING(line):
            before = line[: logging.start()]
            host = max(filter(before.endswith, hosts), key=len, default=None)
            before = before.removesuffix(host) if host else re.sub(r"[A-Za-z][\w.-]*$", "", before)
            start += f" {before}" if start or _ROW(before.strip()) else ""
            if _VERSION(line):
                yield line
        elif start and not re.match(r"[\d.]+\s", line):
            if line:  # The row's times may still follow, unless this is the program's end.
                yield from (start.strip(), line) if _FAILURE(line) else (line,)
                start = "" if _FAILURE(line) else start
        else:
            yield f"{start} {line}".strip()
            start = ""
    if start:
        yield start.strip()


@attrs.define
class _Table:
    test: Test = attrs.Factory(lambda: Test(""))
    has_begun: bool = False
    has_ended: bool = False
    _ranks: dict[str, tuple[str | None, str, str, str]] = attrs.Factory(dict)
    """Each one's group, host, device and GPU."""
    _in_place: list[bool] = attrs.Factory(lambda: [False, True])
    _has_root: bool = False
    _columns: list[str] = attrs.Factory(list)
    """Those of one placement's figures."""
    _unfinished: list[Row] = attrs.Factory(list)
    _reduction: str | None = None

    def take(self, line: str) -> None:
        if version := _VERSION(line):
            self.test.version = version[1]
        if rank := _RANK(line):
            self._ranks[rank[1]] = rank[2], rank[3], rank[4], rank[5]
        elif verdict := _VERDICT(line):
            self.has_ended = True
            # Old releases print the largest error of a row, and only here whether it is too large.
            is_known = verdict[1][0] == "O" and any(r.figures.get("#wrong") for r in self.test.rows)
            if verdict[3] and not is_known:
                self.test.rows.append(Row({}, failure=f"{verdict[1]}: {verdict[2]} FAILED"))
        elif line.startswith("#"):
            self._take_heading(line)
        else:
            failure = _FAILURE(line)
            if self._columns and not self.has_ended:
                self._take_row(
                    line[: failure.start()].rpartition(" ")[0] if failure else line, failure
                )
            if failure and not any(row.failure for row in self.test.rows):
                rows, self._unfinished = self._unfinished or [Row({})], []
                self.test.rows += [attrs.evolve(row, failure=failure[0]) for row in rows]
                self.has_ended = True

    def _take_heading(self, line: str) -> None:
        words = line[1:].split()
        if words[:1] == ["nThread"]:
            for name, label, usual in (("graph", "graph", "0"), ("aggregated", "agg iters", "1")):
                if (given := re.search(rf"{label}: (\d+)", line)) and given[1] != usual:
                    self.test.params[name] = given[1]
        elif placements := re.findall(r"(out-of|in)-place", line):
            self._in_place = [placement == "in" for placement in placements]
        elif words[:2] == ["size", "count"]:
            times = [at for at, word in enumerate(words) if word in ("time", "cputime")]
            if not times or not {"algbw", "busbw"} <= {*words}:
                raise InputError("this header lacks time, algbw or busbw; it may be cut short")
            self._has_root, self._in_place = "root" in words, self._in_place[: len(times)]
            self._columns = words[times[0] : times[1] if len(times) > 1 else times[0] + 4]

    def _take_row(self, line: str, is_failing: object) -> None:
        if parts := _ROW(line.strip()):
            self._refuse_unfinished()
            size, count, words = int(parts[1]), int(parts[2]), parts[5].split()
            params = params_of(size, parts[3], parts[4])
            root = words.pop(0) if self._has_root and words else "-1"
            params["root"] = None if root == "-1" else root
            self._unfinished = [Row(params | {"in_place": each}) for each in self._in_place]
            if params["op"] and count:
                self._reduction = _reduction(params, size // count)
        elif self._unfinished and re.match(r"\d+\.?\d*\s+\d", line):
            words = line.split()
        else:
            return
        while self._unfinished and len(words) >= len(self._columns):
            row, cells = self._unfinished.pop(0), zip(self._columns, words, strict=False)
            for key, cell in cells:
                if cell != "N/A" or key not in ("#wrong", "error"):
                    row.figures[key] = _number(cell, key)
            self.test.rows.append(row)
            del words[: len(self._columns)]

    def _refuse_unfinished(self) -> None:
        if self._unfinished:
            size = self._unfinished[0].params["size"]
            raise InputError(f"the row for {size} bytes lacks some figures; it may be cut short")

    def finish(self, source: Source, number: str) -> None:
        self._refuse_unfinished()
        test, ranks = self.test, list(self._ranks.values())
        if not self.has_ended:
            source.notes.append("A test has no closing lines, so its larger sizes may be missing.")
        if ranks:
            test.hostname = ranks[0][1]
            groups, hosts = (len({rank[at] for rank in ranks}) for at in (0, 1))
            test.params |= {"ranks": max(map(int, self._ranks)) + 1}
            test.params |= {k: n for k, n in (("nodes", hosts), ("groups", groups)) if n > 1}
        # Several ranks may share a device.
        devices = {device: gpu or None for _, host, device, gpu in ranks if host == test.hostname}
        test.gpus = list(devices.values()) or [None]
        in_name = not number and _IN_FILE_NAME(re.sub("[-_]", "", source.path.stem.lower()))
        test.name = test.name or (_NAMES[in_name[0]] if in_name else self._inferred_name())
        if not test.name:
            test.name = source.path.stem + number
            if not source.is_named:
                source.notes.append(f"A test does not name its collective, so it is {test.name!r}.")

    def _inferred_name(self) -> str:
        """sendrecv prints rows like those of all_reduce, although it reduces nothing."""
        last = [row.figures for row in self.test.rows if row.figures][-2:]
        if self._reduction == "all_reduce" and last:
            checked = [bool({"#wrong", "error"} & figures.keys()) for figures in last]
            has_no_factor = last[0]["busbw"] == last[0]["algbw"] >= 1 and len(self._ranks) > 2
            if checked == [True, False] or has_no_factor:
                return "sendrecv"
        return self._reduction or ""


def _reduction(params: dict[str, object], bytes_per_count: int) -> str | None:
    """Which collective a row with an operator is from. Older releases do not print that."""
    if params["root"]:
        return "reduce"
    bits = re.search(r"\d+", type := str(params["type"]))
    if not (width := int(bits[0]) // 8 if bits else _WIDTHS.get(type)):
        return None
    # reduce_scatter counts the elements of one rank, and the bytes of all.
    return "all_reduce" if bytes_per_count == width else "reduce_scatter"


def _number(cell: str, column: str) -> float:
    try:
        return float(cell)
    except ValueError:
        raise InputError(f"{cell!r} under {column!r} is not a number") from None
