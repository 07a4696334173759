"""The colours and shapes that tell a chart's series apart, and what a legend shows of them."""

from collections.abc import Sequence
from typing import NamedTuple

# Okabe and Ito's colours, which colour-blind readers can tell apart. Their yellow is too pale for a line.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, _ = COLOURS
GREY, INK = "#8a9199", "#333333"

# Shapes are filled SVG paths around the origin, so that a chart and its legend draw the same ones.
CIRCLE = "M-1,0A1,1 0 1 1 1,0A1,1 0 1 1 -1,0Z"
RING = CIRCLE + "M-.8,0A.8,.8 0 1 0 .8,0A.8,.8 0 1 0 -.8,0Z"
TRIANGLE = "M0,-1.2L1.2,.9H-1.2Z"
DIAMOND = "M0,-1.3L1.3,0L0,1.3L-1.3,0Z"
SQUARE = "M-1,-1H1V1H-1Z"
BAND = "M-2.4,-1H2.4V1H-2.4Z"
UPRIGHT = "M-.15,-1.3H.15V-.2H-.15ZM-.15,.2H.15V1.3H-.15Z"

LEGEND_SCALE = 5
"""The pixels that a legend gives to each unit of a shape."""
_LINE_LENGTH = 24


class Symbol(NamedTuple):
    label: str
    colour: str
    shape: str = SQUARE

    @property
    def cells(self) -> dict[str, str]:
        """For the row of a point that is drawn with it."""
        return {"colour": self.colour, "shape": self.shape}


def line_shape(dash: Sequence[int] = (_LINE_LENGTH, 0)) -> str:
    """A piece of a line that has this many pixels drawn, and then this many left out."""
    drawn, gap = dash
    return "".join(
        f"M{(start - _LINE_LENGTH / 2) / LEGEND_SCALE},-.2"
        f"h{min(drawn, _LINE_LENGTH - start) / LEGEND_SCALE}v.4"
        f"H{(start - _LINE_LENGTH / 2) / LEGEND_SCALE}Z"
        for start in range(0, _LINE_LENGTH, drawn + gap)
    )
