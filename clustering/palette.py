from collections.abc import Collection, Iterator
from functools import cache
from itertools import chain, cycle, product
from zlib import crc32

# Six of Okabe and Ito's colours. Each later one is the furthest from all before it and from the outliers'
# grey, in normal and in red-green colour-blind vision, at a lightness that suits light and dark maps.
PALETTE = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#56b4e9",
    "#cc79a7",
    "#a51e69",
    "#8778ff",
    "#69d296",
    "#785a1e",
    "#ff87f0",
    "#b44bc3",
    "#ff5a69",
    "#693cc3",
    "#a55a5a",
    "#0f8700",
    "#ff9687",
    "#c31e0f",
    "#d23c87",
    "#0f96c3",
    "#5aa500",
    "#007869",
    "#874b96",
    "#5ab4a5",
    "#4b69e1",
    "#d269e1",
    "#87d23c",
    "#a5b469",
    "#00d2e1",
    "#a5874b",
    "#6996f0",
    "#f096c3",
    "#966996",
    "#ff691e",
    "#b496d2",
    "#a578c3",
]
OUTLIER_COLOUR = "#8a8f98"
UNCLUSTERED_COLOUR = "#5b7c99"
EVENT_COLOUR = "#e11d48"
BUSIER_COLOUR, QUIETER_COLOUR = "#d55e00", "#0072b2"


def _lightness(colour: tuple[int, ...]) -> float:
    return 0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2]


@cache
def every_colour() -> list[str]:
    """The palette, and then some 1,500 others that show on light and dark maps and are far from grey."""
    grid = product(range(0, 256, 17), repeat=3)
    fit = [bytes(each) for each in grid if 75 < _lightness(each) < 185 and 80 < max(each) - min(each) < 210]
    return [*dict.fromkeys(PALETTE + [f"#{each.hex()}" for each in sorted(fit, key=crc32)])]


def free_colours(taken: Collection[str]) -> Iterator[str]:
    """The unused colours, and then all of them over and over."""
    used = set(taken)
    return chain((colour for colour in every_colour() if colour not in used), cycle(every_colour()))
