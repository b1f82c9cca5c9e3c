import cmath

POINTS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")


def compass_point(direction: complex) -> str:
    """The nearest of eight, to east + i·north."""
    return POINTS[round(cmath.phase(direction) / (cmath.pi / 4)) % 8]
