"""Progress bars on a terminal. They stay silent when standard error is a file or a pipe."""

import sys
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

from clustering.engine.archive import Arrays
from clustering.engine.settings import Settings
from clustering.engine.stages import Progress, stage_titles


def progress_bar(title: str) -> Any:
    layout = "{desc:<18}{percentage:4.0f}% |{bar:30}| {elapsed}{postfix}"
    return tqdm(total=1, desc=title, bar_format=layout, disable=not sys.stderr.isatty())


def advance(bar: Any) -> Progress:
    def report(fraction: float, loss: float | None = None) -> None:
        if loss is not None:
            bar.set_postfix_str(f"loss {loss:.4f}", refresh=False)
        bar.update(min(fraction, 1) - bar.n)

    return report


def run_with_bar(settings: Settings, name: str, work: Callable[[Progress], Arrays]) -> Arrays:
    with progress_bar(stage_titles(settings)[name]) as bar:
        arrays = work(advance(bar))
        advance(bar)(1)
    return arrays
