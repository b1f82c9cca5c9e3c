from itertools import islice

import numpy as np

from clustering.engine.analysis.colouring import colour_apart
from clustering.palette import PALETTE, every_colour, free_colours


def side_by_side(count):
    return [np.array([[4, 52 + i / 500], [4.2, 52 + i / 500]]) for i in range(count)]


def nearest_neighbours(colours):
    values = np.array([list(bytes.fromhex(each[1:])) for each in colours])
    return np.linalg.norm(np.diff(values, axis=0), axis=1)[len(PALETTE) :].min()


def test_two_hundred_routes_have_a_colour_each_and_neighbours_differ_more_than_by_chance():
    colours = colour_apart(side_by_side(200), PALETTE + [None] * (200 - len(PALETTE)))
    assert (len(set(colours)), colours[: len(PALETTE)]) == (200, PALETTE)
    assert nearest_neighbours(colours) > 50 > nearest_neighbours(list(islice(free_colours([]), 200)))


def test_once_the_colours_run_out_only_a_distant_one_is_used_again():
    count = len(every_colour())
    colours = colour_apart(side_by_side(count + 20), every_colour() + [None] * 20)
    assert all(colours.index(colours[i]) < i - 8 for i in range(count, count + 20))
