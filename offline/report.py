"""Tables for the terminal, and HTML reports that are one file and need no network."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any, NewType

Block = NewType("Block", str)  # HTML made here, so that every text in it has been escaped

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dae1 }
p { max-width: 50rem }
.table { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; text-align: left; vertical-align: top; border-bottom: 1px solid #e6e9ee }
td { overflow-wrap: break-word; max-width: 28rem }
tbody tr:hover { background: #f4f6f9 }
"""


def heading(text: str) -> Block:
    return Block(f"<h2>{escape(text)}</h2>")


def paragraph(text: str) -> Block:
    return Block(f"<p>{escape(text)}</p>")


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Block:
    """Floats are shown to three decimals, and None as a dash."""
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "\n".join("<tr>" + "".join(f"<td>{escape(_cell(value))}</td>" for value in row) + "</tr>" for row in rows)
    return Block(f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>')


def figure(plot: Any) -> Block:
    """A plotly figure. Plotly reads tags in its labels, so pass users' text through `html.escape` first."""
    plot.update_layout(template="plotly_white")
    return Block(plot.to_html(full_html=False, include_plotlyjs=False, config={"displaylogo": False}))


def page(title: str, blocks: Iterable[Block]) -> str:
    from plotly.offline import get_plotlyjs  # slow to import, and a table in the terminal does without

    body = "\n".join(blocks)
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><script>{get_plotlyjs()}</script></head>\n"
        f"<body><h1>{escape(title)}</h1>\n{body}\n</body></html>\n"
    )


def write_report(path: Path, title: str, blocks: Iterable[Block]) -> None:
    path.write_text(page(title, blocks), encoding="utf-8")


def text_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns that are also a Markdown table."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def _cell(value: Any) -> str:
    if value is None:
        return "–"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
