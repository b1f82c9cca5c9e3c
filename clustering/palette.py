from collections.abc import Collection, Iterator
from itertools import chain, cycle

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
EVENT_COLOUR = "#e11d48"
BUSIER_COLOUR, QUIETER_COLOUR = "#d55e00", "#0072b2"


def free_colours(taken: Collection[str]) -> Iterator[str]:
    """The palette's unused colours, and then the whole palette over and over."""
    return chain((colour for colour in PALETTE if colour not in taken), cycle(PALETTE))
