"""Pictures as SVG, for the report and for notebooks. The browser draws the text, so every script has a font."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from glassnet.nn.history import History
from glassnet.plot.runs import losses
from glassnet.plot.style import EXTRA_LINE, NOTE, OWN

_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "glassnet",
    "text.color": "#22262B",
    "axes.labelcolor": "#22262B",
    "xtick.labelcolor": "#444A52",
    "ytick.labelcolor": "#444A52",
}


@dataclass(frozen=True)
class Picture:
    """`svg` is safe to put in a page. The `title` and the `note` are plain text."""

    svg: str
    title: str
    note: str
    inches: float


def as_svg(draw: Callable[..., Any], size: tuple[float, float], *, titled: bool = True) -> Picture:
    """Run `draw(ax=...)` on a figure of its own, whatever the user's style. Unless `titled`, leave the title off."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(size, layout="constrained")
        figure.set_gid(OWN)
        ax = draw(ax=figure.subplots())
        notes = [text for text in ax.texts if text.get_gid() == NOTE]
        title, note = str(ax.get_label()), "".join(str(text.get_label()) for text in notes)
        if not titled:
            extra_lines = sum(text.count("\n") for text in [ax.get_title("left"), *(each.get_text() for each in notes)])
            figure.set_figheight(figure.get_figheight() - EXTRA_LINE * extra_lines)
            ax.set_title("", loc="left")
            for text in notes:
                text.remove()
        text = io.StringIO()
        # `savefig` would draw it twice, the first time only to lay it out.
        FigureCanvasSVG(figure).print_svg(text, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    # Groups are numbered alike in every picture, and a page may not repeat an id.
    return Picture(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]), title, note, figure.get_figwidth())


def history_svg(history: History) -> str:
    return as_svg(lambda ax: losses(history, ax=ax), (5.5, 3.6)).svg
