import numpy as np

# How a track fits the routes. By shape or behaviour, all tracks that pass the screen are on route 0.
MATCH = np.dtype(
    [
        ("route", "<i4"),  # the nearest
        ("runner_up", "<i4"),  # the next that would take the track, or -1
        ("firmness", "<f4"),
        ("outlier_score", "<f4"),
        ("cost", "<f4"),  # least for a route's most central track
        ("is_flow", "?"),  # the route lacks a place at one end or both
    ]
)
