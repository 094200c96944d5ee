"""The comparison as an SVG: a pair of bars for each row, each pair to its own scale."""
from __future__ import annotations

from html import escape

from .report import labels_of, times
from .results import ROWS, Results, Row, rounded

WIDTH, MARGIN, BARS_AT, BAR_MAX, BAR_HEIGHT, ROW_HEIGHT = 860, 20, 340, 330, 13, 38
COLOURS = {"gantry": "#0b6bcb", "rocketmq": "#aeb6bf"}
INK, FAINT = "#1f2328", "#59636e"


def text(x: float, y: float, words: str, style: str = "", colour: str = INK) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" {style}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>'


def pair(results: Results, row: Row, y: int) -> list[str]:
    values = {product: row.value(results, product) or 0 for product in COLOURS}
    ratio = times(row.advantage(results) or 0) + " less" * (not row.is_rate)
    shapes = [
        text(MARGIN, y + 18, row.title),
        text(WIDTH - MARGIN, y + 18, ratio, 'text-anchor="end" font-weight="bold"'),
    ]
    for i, (product, value) in enumerate(values.items()):
        top, width = y + i * (BAR_HEIGHT + 1), max(BAR_MAX * value / max(values.values()), 1)
        label = rounded(value) + row.unit
        shapes.append(bar(BARS_AT, top, width, COLOURS[product]))
        shapes.append(text(BARS_AT + width + 6, top + 11, label, 'font-size="11"', FAINT))
    return shapes


def svg(results: Results) -> str:
    labels = labels_of(results)
    shapes = []
    for i, (product, colour) in enumerate(COLOURS.items()):
        shapes.append(bar(BARS_AT + 100 * i, 19, BAR_HEIGHT, colour))
        shapes.append(text(BARS_AT + 100 * i + 20, 30, labels.get(product, "")))
    y = 30
    for is_rate, title in (True, "Messages of 1 KiB a second"), (False, "Costs: shorter is better"):
        rows = [row for row in ROWS if row.is_rate == is_rate and row.advantage(results)]
        if rows:
            shapes.append(text(MARGIN, y, title, 'font-size="15" font-weight="bold"'))
            for i, row in enumerate(rows):
                shapes += pair(results, row, y + 16 + i * ROW_HEIGHT)
            y += len(rows) * ROW_HEIGHT + 40
    hardware = "; ".join(dict.fromkeys(m.hardware for m in results.values()))
    shapes.append(text(MARGIN, y - 10, f"{hardware}.", 'font-size="11"', FAINT))
    note = "The load generator shares the cores. Each pair of bars has its own scale."
    shapes.append(text(MARGIN, y + 6, note, 'font-size="11"', FAINT))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 22}" '
            f'viewBox="0 0 {WIDTH} {y + 22}" font-family="sans-serif" font-size="13" role="img">',
            f"<title>Gantry beside {escape(labels.get('rocketmq', 'RocketMQ'))}</title>",
            '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )
