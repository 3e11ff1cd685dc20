"""The report as one HTML page, which runs no script and loads nothing."""

import html

from infeed._runs.report import plot, table
from infeed._runs.report.summary import Report, Summary

_STYLE = f"""
body {{ font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 1200px; margin: 2em auto;
  padding: 0 1em; overflow-wrap: anywhere }}
.table {{ overflow-x: auto }}
table {{ border-collapse: collapse; width: 100% }}
th, td {{ padding: .4em .6em; border-bottom: 1px solid #ddd; text-align: left; min-width: 6em }}
tr > :nth-child(n + {table.WORDY_COLUMNS + 1}) {{ text-align: right; white-space: nowrap;
  min-width: 0 }}
.plots {{ display: flex; flex-wrap: wrap; gap: 0 2em }}
section {{ flex: 1 1 420px }}
.key {{ display: inline-block; margin-right: 1em }}
.warning {{ background: #fff4d6; padding: .4em .6em; margin: .4em 0 }}
.note {{ color: #555 }}
text {{ font-size: 12px; text-anchor: middle; fill: #444 }}
text.end {{ text-anchor: end }}
.grid {{ stroke: #e4e4e4 }}
polyline {{ fill: none; stroke: currentColor; stroke-width: 2 }}
circle {{ fill: currentColor }}
.guide polyline {{ stroke-width: 1; stroke-dasharray: 5 4 }}
"""


def _text(text: str) -> str:
    return html.escape(table.printable(text))


def as_html(report: Report) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"

    parts = [
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        """content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>Training runs</title><style>{_STYLE}</style><h1>Training runs</h1>",
        '<div class="table"><table>',
        row("th", list(table.HEADINGS)),
        *(row("td", table.cells(run)) for run in report.runs),
        "</table></div>",
        *(f'<p class="warning">{_text(warning)}</p>' for warning in report.warnings),
        *(f'<p class="note">{_text(note)}</p>' for note in report.notes),
        '<div class="plots">',
        f"<section><h2>Accuracy over time</h2>{_accuracy_plot(report.runs)}</section>",
        f"<section><h2>Scaling</h2>{_scaling_plot(report.runs)}</section>",
        "</div></html>\n",
    ]
    return "\n".join(parts)


def _key(lines: list[plot.Line], guide: str) -> str:
    items = [
        f'<span class="key"><b style="color: {line.colour}">●</b>&nbsp;{_text(line.title)}</span>'
        for line in lines
    ]
    return f'<p>{" ".join(items)}</p><p class="note">{guide}</p>'


def _accuracy_plot(runs: list[Summary]) -> str:
    if not any(run.curve for run in runs):
        return "<p>No run has logged an accuracy.</p>"
    longest = max(run.seconds for run in runs)
    unit, title = (
        (1, "seconds") if longest < 300 else (60, "minutes") if longest < 18e3 else (3600, "hours")
    )
    lines = [
        plot.Line(
            table.printable(run.name),
            [(seconds / unit, 100 * accuracy) for seconds, accuracy in run.curve],
            plot.colour(number),
        )
        for number, run in enumerate(runs)
        if run.curve
    ]
    across = plot.linear_axis(title, [0, longest / unit])
    targets = [
        plot.Line("target", [(0, 100 * target), (across.ticks[-1], 100 * target)], "#000", True)
        for target in {run.target for run in runs if run.target is not None}
    ]
    up = plot.linear_axis("accuracy, %", [y for line in lines + targets for _, y in line.points])
    guide = "A dashed line is a target." if targets else ""
    return plot.draw(targets + lines, across, up) + _key(lines, guide)


def _scaling_plot(runs: list[Summary]) -> str:
    """A dot for each run, and for each kind of chip a line through the fastest of each size."""
    dots = [
        (run, plot.Line(table.printable(run.name), [(run.chips, rate)], plot.colour(number)))
        for number, run in enumerate(runs)
        if (rate := run.samples_per_second)
    ]
    if not dots:
        return "<p>No run has logged a step.</p>"
    guides = []
    for chip in dict.fromkeys(run.chip for run, _ in dots):
        fastest = dict(sorted(dot.points[0] for run, dot in dots if run.chip == chip))
        fewest, most = min(fastest), max(fastest)
        if fewest < most:
            ideal = [(fewest, fastest[fewest]), (most, fastest[fewest] * most / fewest)]
            guides.append(plot.Line("linear scaling", ideal, "#000", True))
            guides.append(plot.Line(table.printable(chip), list(fastest.items()), "#bbb"))
    lines = [dot for _, dot in dots]
    chips, rates = zip(*(point for line in guides + lines for point in line.points), strict=True)
    axes = plot.log_axis("chips", list(chips), 2), plot.log_axis("samples/s", list(rates), 10)
    guide = (
        "A grey line joins the fastest runs on one kind of chip. A dashed one is linear scaling."
        if guides
        else "Runs on more sizes of one kind of chip would show how it scales."
    )
    return plot.draw(guides + lines, *axes) + _key(lines, guide)
