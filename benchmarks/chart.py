"""One bar for each comparison: Outwait's figure as a share of the other's, with the target marked."""

from collections.abc import Sequence
from html import escape

from benchmarks.findings import Comparison

_WIDTH, _LEFT, _FULL_BAR, _ROW, _TOP = 900, 370, 380, 44, 44
_INK, _FAINT, _TRACK, _MET, _MISSED = "#1f2328", "#59636e", "#e6e9ed", "#1f6feb", "#cf222e"


def draw(comparisons: Sequence[Comparison]) -> str:
    height = _TOP + _ROW * len(comparisons)
    legend = "Outwait (blue) as a share of its peer (grey). Shorter is better; the tick is the target."
    return "\n".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
            'font-family="system-ui, sans-serif" font-size="14">',
            f'<rect width="{_WIDTH}" height="{height}" fill="#fff"/>',
            _text(12, 24, legend, _FAINT),
            *(part for index, each in enumerate(comparisons) for part in _row(each, _TOP + _ROW * index)),
            "</svg>\n",
        )
    )


def _row(each: Comparison, top: int) -> list[str]:
    colour = _MET if each.is_met else _MISSED
    return [
        _text(12, top + 12, each.work, _INK),
        _text(12, top + 29, f"beside {each.beside}", _FAINT),
        _box(_LEFT, top + 6, _FULL_BAR, 20, _TRACK),
        _box(_LEFT, top + 6, _FULL_BAR * min(each.ratio, 1), 20, colour),
        _box(_LEFT + _FULL_BAR * (each.target or 0) - 1, top + 2, 2, 28, _INK),
        _text(_LEFT + _FULL_BAR + 12, top + 21, each.medians(), _INK),
    ]


def _box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{fill}"/>'


def _text(x: float, y: float, text: str, fill: str) -> str:
    return f'<text x="{x}" y="{y}" fill="{fill}">{escape(text)}</text>'
