"""The engine's three uses: cluster tracks, group them again for another k, and place new tracks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from clustering.engine.archive import Arrays, flatten, unflatten
from clustering.engine.assignment import Assignment
from clustering.engine.cluster.likeness import LikenessScreen
from clustering.engine.encoding import Encoder
from clustering.engine.grouping import check_count, fit_partition, grouping_of
from clustering.engine.learned.training import one_thread_per_operation
from clustering.engine.matches import MATCH
from clustering.engine.model import Model
from clustering.engine.recipes import recipe_for
from clustering.engine.results import Clustering
from clustering.engine.routes.finding import find_routes
from clustering.engine.routes.lending import lenders_of, still_to_encode
from clustering.engine.routes.paths import Paths
from clustering.engine.routes.route_map import RouteMap
from clustering.engine.routes.sampling import find_routes_of_many, paths_of
from clustering.engine.settings import Settings
from clustering.engine.sources import TRAINING_TRACKS, Source, as_source, in_blocks, shuffled_order
from clustering.engine.stages import Progress, StageRunner, ignore_progress, progress_between, run_quietly
from clustering.errors import InputError
from clustering.tracks.arrays import Array, Tracks

Screen = RouteMap | LikenessScreen | None
# By route, the tracks beyond so many mostly borrow their features; see `lending`.
ENCODED_TRACKS = 20_000


@one_thread_per_operation()
def cluster(
    tracks: Tracks | Source,
    settings: Settings,
    run_stage: StageRunner = run_quietly,
    earlier: Array | None = None,
) -> Clustering:
    """The same tracks and settings give the same clusters, in whatever order the tracks come.

    `earlier` (n,) is each track's route in an earlier run, where routes are sought, or else its cluster; -1 for none.
    Tracks stay on those routes, and K-means keeps those clusters while they fit.
    """
    check_count(len(tracks), settings)
    source, order = as_source(tracks), shuffled_order(tracks, settings.seed)
    recipe, before = recipe_for(settings), None if earlier is None else earlier[order]
    exact = min(ENCODED_TRACKS, len(order)) if recipe.finds_routes else len(order)

    def encode_the_rest(progress: Progress) -> Arrays:
        blocks = in_blocks(order[TRAINING_TRACKS:exact])
        return _joined([encoder.kept(sample), *source.mapped(encoder, blocks, progress)])

    with ThreadPoolExecutor(1) as beside:
        if is_beside := recipe.finds_routes and exact == len(order):
            # Routes go by paths alone, so they are sought on a core that training leaves idle.
            paths = paths_of(source, order, ignore_progress)
            routes = beside.submit(find_routes, paths, settings, recipe, ignore_progress, before)
        encoder, sample = Encoder.fit_transform(source.take(order[:TRAINING_TRACKS]), settings, run_stage)
        encoded = run_stage("encode", encode_the_rest)

    def work(progress: Progress) -> Arrays:
        screen: Screen
        screening = progress_between(progress, 0, 0.8)
        if exact < len(order):
            screen, matches, more, lenders = _routes_of_many(
                source, order, encoded["features"], encoder, screening, before
            )
        else:
            screen, matches = routes.result() if is_beside else fit_screen(encoded, encoder, screening)
            more, lenders = encoded["features"][:0], np.arange(exact)
        features = np.concatenate([encoded["features"], more])[lenders]
        partition = fit_partition(
            features, matches, settings.k, recipe, progress_between(progress, 0.8, 1), before
        )
        return flatten(
            [screen.model_dump() if screen else None, matches, partition.model_dump(), more, lenders]
        )

    screen, matches, partition, more, lenders = unflatten(run_stage("kmeans", work))
    given = np.argsort(order)
    model = Model(encoder=encoder, screen=screen, partition=partition)
    return _clustering(
        np.concatenate([encoded["features"], more])[lenders[given]], matches[given], order, model
    )


def _routes_of_many(
    source: Source, order: Array, encoded: Array, encoder: Encoder, progress: Progress, earlier: Array | None
) -> tuple[RouteMap, Array, Array, Array]:
    """Where only the first tracks have `encoded` features. Also the matches, more features, and the lenders."""
    routes, matches, outlines = find_routes_of_many(
        source, order, encoder.settings, encoder.recipe, progress_between(progress, 0, 0.8), earlier
    )
    rows = still_to_encode(matches, len(encoded))
    more = source.mapped(encoder, in_blocks(order[rows]), progress_between(progress, 0.8, 1))
    features = np.concatenate([encoded[:0], *(each["features"] for each in more)])
    return routes, matches, features, lenders_of(np.r_[: len(encoded), rows], outlines, matches)


def regroup(
    features: Array,
    matches: Array,
    order: Array,
    model: Model,
    k: int | None,
    progress: Progress = ignore_progress,
) -> Clustering:
    """Another number of clusters from an earlier clustering's parts. Nothing is trained, and the routes stay."""
    settings = model.encoder.settings.model_copy(update={"k": k})
    check_count(len(features), settings)
    encoder = model.encoder.model_copy(update={"settings": settings})
    partition = fit_partition(features[order], matches[order], k, encoder.recipe, progress, None)
    return _clustering(
        features, matches, order, Model(encoder=encoder, screen=model.screen, partition=partition)
    )


@one_thread_per_operation()
def place(tracks: Tracks | Source, model: Model, progress: Progress = ignore_progress) -> Assignment:
    """Puts new tracks into a finished clustering, with no training. Those that fit nowhere are outliers."""
    if not len(tracks):
        raise InputError("There are no tracks to place.")
    encoded = _joined([*as_source(tracks).mapped(model.encoder, in_blocks(np.arange(len(tracks))), progress)])
    found = model.partition.assign(encoded["features"], matches := model.match(encoded))
    return Assignment(found["label"], found["firmness"], found["outlier_score"], encoded["features"], matches)


def fit_screen(encoded: Arrays, encoder: Encoder, progress: Progress) -> tuple[Screen, Array]:
    """What tells one-offs from the rest, fitted on shuffled tracks, and each track's match."""
    settings, recipe = encoder.settings, encoder.recipe
    if recipe.finds_routes:
        return find_routes(Paths.of(encoded["path"], encoded["paces"]), settings, recipe, progress)
    if recipe.likeness_limit:
        screen = LikenessScreen.fit(encoded["signature"], recipe.likeness_limit)
        return screen, screen.match(encoded["signature"])
    return None, np.zeros(len(encoded["features"]), MATCH)


def _clustering(features: Array, matches: Array, order: Array, model: Model) -> Clustering:
    grouping = grouping_of(features, matches, order, model.partition, model.route_rules())
    return Clustering(**vars(grouping), k_evidence=model.partition.evidence, model=model)


def _joined(blocks: list[Arrays]) -> Arrays:
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
