"""What people see: progress, the closing report, and a model's summary."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from streamnb._hosting import Model, printable

from ..monitoring.comparison import best_of, compared
from ..monitoring.monitor import Monitor
from ..monitoring.rows import PRIVATE
from ..records import Reject
from ..tenants import tenants_of
from .logs import log

_ROWS_SHOWN = 30


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextlib.contextmanager
def progress(describe: Callable[[], str], shown: bool = True) -> Iterator[None]:
    """A live line on standard error, if that is a terminal."""
    console = _console(stderr=True)
    if not shown or not console.is_terminal:
        yield
        return
    from rich.live import Live

    with Live(get_renderable=lambda: Text(describe()), console=console, transient=True, redirect_stdout=False):
        yield


def describe_run(monitor: Monitor) -> str:
    report = monitor.report()
    lag = "" if monitor.lag is None else f", lag {monitor.lag:,}"
    rate = report["events"] / max(report["seconds"], 1e-3)
    return f"{report['events']:,} events, {rate:,.0f} a second, accuracy {_percent(report['accuracy'])}{lag}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _decimal(number: float | None) -> str:
    return "-" if number is None else f"{number:.3f}"


def _table(head: list[str], rows: Iterable[Iterable[Any]], numeric: bool = False) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for i, name in enumerate(head):
        table.add_column(name, justify="right" if numeric and i else "left", overflow="fold")
    rows = list(rows)
    for row in rows[:_ROWS_SHOWN]:
        table.add_row(*(Text(printable(cell)) for cell in row))
    if len(rows) > _ROWS_SHOWN:
        table.add_row(f"{len(rows) - _ROWS_SHOWN} more")
    return table


def log_rejects(rejects: list[Reject]) -> None:
    for reject in rejects:
        log.warning("%s, line %d: %s", reject.partition.topic, reject.record.offset, reject.detail)


def say_saved(model: Model, path: Path) -> None:
    if tenants := tenants_of(model):
        print(f"saved {path}: {counted(len(tenants), 'tenant')}, {len(model.class_counts):,} shared classes")
        return
    counts = model.class_counts
    classes = counted(len(counts), "class", "classes")
    print(f"saved {path}: {classes}, a weight of {sum(counts.values()):,.10g} samples")


def finish(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report), flush=True)
        return
    console = _console()
    console.print(
        f"{counted(report['events'], 'event')}, {report['learned']:,} learnt, {report['rejected']:,} rejected, "
        f"in {report['seconds']:.1f}s"
    )
    if any(report["late_labels"].values()):
        console.print(
            "late labels: " + ", ".join(f"{n:,} {name}" for name, n in report["late_labels"].items() if n)
        )
    if waiting := report.get("waiting_events"):
        console.print(f"still waiting for a label: {counted(waiting, 'event')}")
    if start_at := report.get("start_at"):
        console.print(
            f"to finish those waits on a topic, start the daemon with --start-at {start_at}", soft_wrap=True
        )
    if report["skipped"] or report["skipped_labels"]:
        console.print(f"skipped: {report['skipped']:,} records, {report['skipped_labels']:,} labels")
    if report["lifetime"]["learned"] > report["learned"]:
        lifetime = report["lifetime"]
        console.print(
            f"with earlier runs: {lifetime['learned']:,} learnt, accuracy {_percent(lifetime['accuracy'])}"
        )
    for line in _verdict(report):
        console.print(printable(line), soft_wrap=True)
    rows = [
        (name, _percent(scores["precision"]), _percent(scores["recall"]), f"{scores['events']:,}")
        for name, scores in report["classes"].items()
    ]
    if rows:
        first = "likeliest class" if "acted" in report else "class"
        console.print(_table([first, "precision", "recall", "events"], rows, numeric=True))


def _verdict(report: dict[str, Any]) -> Iterator[str]:
    """The rule comes first, and then a rare class, since accuracy says next to nothing of either."""
    if (acted := report.get("acted", {})) and acted["share"] is not None:
        yield ": ".join(filter(None, [f"acted on {_percent(acted['share'])}", _precision_and_recall(acted)]))
    if (share := report.get("unfamiliar_share")) is not None:
        yield f"unfamiliar {_percent(share)}"
    if report["scored"] and (focus := report["focus"]):
        area = focus["average_precision"]
        figures = [
            "" if "recall" in acted else _precision_and_recall(focus),  # else the rule's are the ones that matter
            "average precision " + (_decimal(area) if area is not None or "auc" in report else "needs --positive"),
            f"AUC {_decimal(report['auc'])}" if "auc" in report else "",
        ]
        share = _percent(focus["events"] / report["scored"])
        yield f"class {focus['class']} ({share} of labels): " + ", ".join(filter(None, figures))
    if report["scored"]:
        baselines, f1 = _baselines(report), report["macro_f1"]
        yield f"accuracy {_percent(report['accuracy'])}" + (f" ({baselines})" if baselines else "")
        yield (
            f"log loss {report['log_loss']:.3f}, calibration error {report['calibration_error']:.3f}"
            + ("" if f1 is None else f", macro F1 {_decimal(f1)}")
        )
    if PRIVATE in report["classes"]:
        yield "all tenants' private classes are scored as one row; a new tenant that gets no answer is a miss"


def _precision_and_recall(scores: dict[str, Any]) -> str:
    known = [name for name in ("precision", "recall") if scores.get(name) is not None]
    return ", ".join(f"{name} {_percent(scores[name])}" for name in known)


def _baselines(report: dict[str, Any]) -> str:
    """Among tenants either may be unknown."""
    names = {"majority_baseline": "majority-class baseline", "repeat_baseline": "repeating the last label"}
    return ", ".join(f"{name} {_percent(report[key])}" for key, name in names.items() if report[key] is not None)


def show_comparison(reports: list[dict[str, Any]]) -> None:
    first, comparison = reports[0], compared(reports)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("candidate", no_wrap=True)
    for measure in comparison:
        table.add_column(printable(measure["name"]).replace(" ", "\n", 1), justify="right", no_wrap=True)
    for i, report in enumerate(reports):
        cells = [measure["texts"][i] + ("*" if i in measure["best"] else " ") for measure in comparison]
        table.add_row(Text(printable(report["candidate"])), *cells)
    console = _console()
    # A table that wraps cannot be read across, so it is as wide as it needs to be.
    console.width = max(console.width, console.measure(table, options=console.options.update_width(1000)).maximum)
    baselines = _baselines(first) and f"; accuracy of the {_baselines(first)}"
    console.print(f"{first['events']:,} events{baselines}", soft_wrap=True)
    if focus := first["focus"]:
        console.print(
            printable(f"precision and recall are of class {focus['class']}, with {focus['events']:,} events")
        )
    console.print(table)
    best, measure_name = best_of(reports)
    console.print("* best in its column")
    console.print(printable(f"the best by {measure_name}: {reports[best]['candidate']}"), soft_wrap=True)


def _kinds(field: dict[str, Any]) -> str:
    return f"{field['kind']}, some {field['also']['kind']}" if "also" in field else field["kind"]


def _statistics(field: dict[str, Any]) -> str:
    if "telling" in field:
        tokens = ", ".join(f"{token['token']} → {token['class']}" for token in field["telling"][:5])
        return f"{field['distinct']:,} distinct; most telling: {tokens}"
    if "length" in field:
        return f"{field['length']:,} numbers"
    scale = "of the logarithm, " if field["kind"] == "lognormal" else ""
    return scale + "; ".join(
        f"{name}: {s['mean']:.4g} ± {s['sd']:.4g}" if "mean" in s else f"{name}: median {s['median']:.4g}"
        for name, s in list(field["by_class"].items())[:8]
    )


def _drawing(structure: dict[str, list[str]]) -> Tree:
    """Each node hangs under its first parent; its other parents are named."""
    root = Tree("structure")

    def grow(branch: Tree, parent: str | None) -> None:
        for name, parents in structure.items():
            if (parents[0] if parents else None) == parent:
                others = f"  (also ← {', '.join(parents[1:])})" if parents[1:] else ""
                grow(branch.add(Text(printable(name + others))), name)

    grow(root, None)
    return root


def show_summary(summary: dict[str, Any]) -> None:
    console = _console()
    settings = ", ".join(f"{name}={value}" for name, value in summary["settings"].items() if value is not None)
    console.print(printable(f"{summary['model']} model: {settings}"))
    console.print(
        f"size: {summary['tokens']:,} tokens ({summary['evicted_tokens']:,} evicted), "
        f"{summary['memory_bytes']:,} bytes in memory, {summary['file_bytes']:,} on disk"
    )
    if "tenants" in summary:
        whose = "the classes are this tenant's" if summary.get("tenant") else "--tenant NAME shows one's classes"
        console.print(f"{counted(summary['tenants'], 'tenant')}: the tokens and fields are shared, and {whose}")
    if embed := summary.get("embed"):
        encoder = f"{embed['model']} ({embed['digest'][:12]})"
        console.print(printable(f"embedding of {', '.join(embed['fields'])} by {encoder}"))
    if history := summary.get("history"):
        console.print(
            printable(f"history of {', '.join(history['fields'])} over {', '.join(history['spans'])}: ")
            + f"{history['entities']:,} entities ({history['evicted']:,} evicted), "
            + f"{history['memory_bytes']:,} bytes in memory"
        )
    console.print(
        _table(["class", "weight"], [(c, f"{w:,.6g}") for c, w in summary["classes"].items()], numeric=True)
    )
    rows = [(f["name"], _kinds(f), _percent(f["information"]), _statistics(f)) for f in summary["fields"]]
    console.print(_table(["field", "event model", "explains", "statistics"], rows))
    if summary["ignored"]:
        console.print(_table(["ignored field", "why", "values"], [entry.values() for entry in summary["ignored"]]))
    if summary.get("members"):
        console.print(
            _table(["member", "mean weight"], [(m["name"], f"{m['weight']:.2f}") for m in summary["members"]])
        )
    if summary.get("structure"):
        console.print(_drawing(summary["structure"]))
