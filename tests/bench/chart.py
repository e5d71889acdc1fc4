"""Grouped horizontal bars as SVG, on a card of their own so that any page colour suits them."""

from collections.abc import Mapping
from html import escape

_WIDTH = 720
_LEFT = 120
_SPAN = 520
_ROW = 22
_GAP = 16
_MUTED = ("#b6bec8", "#737f8c", "#3d4650")
_ACCENT = "#0969da"


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def bar_chart(title: str, groups: Mapping[str, Mapping[str, float]], label: str = "{:g}") -> str:
    """`groups` holds a value for each series. Bars start at 0; the last series stands out."""
    series = list(dict.fromkeys(name for values in groups.values() for name in values))
    colours = {name: _MUTED[i % len(_MUTED)] for i, name in enumerate(series)}
    colours[series[-1]] = _ACCENT
    longest = max(value for values in groups.values() for value in values.values()) or 1

    parts = [_text(20, 32, title, 'font-size="16" font-weight="bold"')]
    y = 48
    for name in series:
        parts += [_box(_LEFT, y + 3, 12, 12, colours[name]), _text(_LEFT + 20, y + 14, name)]
        y += _ROW
    for group, values in groups.items():
        y += _GAP
        parts.append(_text(_LEFT - 12, y + len(values) * _ROW / 2 + 3, group, 'text-anchor="end"'))
        for name, value in values.items():
            length = _SPAN * value / longest
            parts.append(_box(_LEFT, y, length, _ROW - 4, colours[name]))
            parts.append(_text(_LEFT + length + 6, y + 14, label.format(value)))
            y += _ROW
    height = y + _GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
            f'viewBox="0 0 {_WIDTH} {height}" role="img">',
            f"<title>{escape(title)}</title>",
            f'<rect width="{_WIDTH}" height="{height}" rx="8" fill="#f6f8fa"/>',
            '<g font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">',
            *parts,
            "</g>\n</svg>\n",
        ]
    )
