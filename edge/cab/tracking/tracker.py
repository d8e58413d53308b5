"""Pairs each frame's sightings with the hazards that are already being followed."""

from collections.abc import Sequence

import numpy as np

from edge.cab.tracking.placement import OBSTACLE, Sighting, Zone
from edge.cab.tracking.track import Phase, Step, Track
from edge.config import CabConfig

# Beside the margin, what is farther off than this cannot be seen to move in before it matters.
WATCHED_M = 6.0
# A gate's edge lies this many standard deviations from its middle.
GATE_SIGMAS = 3
# Added to a pair's cost if one side has no name, so that a track prefers a sighting of its own class.
UNNAMED_COST = 2.0


class Tracker:
    def __init__(self, config: CabConfig) -> None:
        self.tracks: list[Track] = []
        self._config = config

    def update(self, sightings: Sequence[Sighting], step: Step) -> None:
        new = [each for each in sightings if self._matters(each)]
        in_view = [track for track in self.tracks if track.phase is not Phase.TOO_CLOSE]
        too_close = [track for track in self.tracks if track.phase is Phase.TOO_CLOSE]
        # In this order, or someone who crosses at the picture's edge would be taken for whoever went under it.
        for tracks in (in_view, too_close):
            pairs = dict(_pairs(tracks, new, step))
            for index, track in enumerate(tracks):
                if index in pairs:
                    track.see(new[pairs[index]], step)
                else:
                    track.miss(step)
            taken = set(pairs.values())
            new = [sighting for index, sighting in enumerate(new) if index not in taken]
        self.tracks += [Track(sighting, step, self._config) for sighting in new if sighting.weight]
        self.tracks = [track for track in self.tracks if track.phase is not Phase.OVER]

    def travel_blind(self, metres: float) -> None:
        """Time spent blind does not show that an obstacle has gone, but it has come nearer."""
        for track in self.tracks:
            track.travel_blind(metres)

    def forget_unnamed(self, beyond_m: float) -> None:
        """What has turned out to be dirt on the lens. Dirt does not come nearer."""
        self.tracks = [
            track
            for track in self.tracks
            if track.label != OBSTACLE or track.has_come_nearer or (track.last.distance_m or 0) < beyond_m
        ]

    def _matters(self, sighting: Sighting) -> bool:
        watched_m = self._config.vehicle_width_m / 2 + self._config.margin_m + WATCHED_M
        could_come = sighting.can_move_in and sighting.clearance_m <= watched_m
        return sighting.is_hazard and bool(sighting.zone or sighting.may_be_on_track or could_come)


def _pairs(tracks: Sequence[Track], sightings: Sequence[Sighting], step: Step) -> list[tuple[int, int]]:
    """Indices of a track and of a sighting that has its name, or no name."""
    if not (tracks and sightings):
        return []
    offset, distance, across, nearer, farther = np.array([t.gate(step) for t in tracks], np.float32).T[..., None]
    width = np.array([[track.width_m] for track in tracks], np.float32)
    is_cut_below, is_too_close, is_alarming, is_on_track = np.array(
        [
            (t.last.is_cut_below, t.phase is Phase.TOO_CLOSE, t.alarm.zone is Zone.TRACK, t.last.zone is Zone.TRACK)
            for t in tracks
        ]
    ).T[..., None]
    places = [(each.offset_m, each.distance_m, each.width_m, each.weight) for each in sightings]
    offsets, distances, widths, weights = np.array(places, np.float32).T.copy()
    is_beside, is_blockage = np.array([(each.zone is not Zone.TRACK, each.is_blockage) for each in sightings]).T
    # A box that has lost its legs seems farther off, and wider by as much.
    if_legless = distances * np.minimum(width / np.maximum(widths, 1e-6), 1)
    # At the picture's edge, a bystander must not be taken for it and end its alarm.
    if_legless = np.where(is_too_close | (is_cut_below & is_beside) | is_blockage, distances, if_legless)
    apart = [np.maximum((distance - each) / nearer, (each - distance) / farther) for each in (distances, if_legless)]
    mismatch = ((offsets - offset) / across) ** 2 + np.minimum(*apart) ** 2
    labels, label = np.array([hash(each.label) for each in sightings]), np.array([[hash(t.label)] for t in tracks])
    # Nor must a bystander take over the alarm of a thing on the track that has no name.
    takes_name = (label == hash(OBSTACLE)) & ~is_beside
    is_possible = (mismatch <= 1) & ((labels == label) | takes_name | ((labels == hash(OBSTACLE)) & is_on_track))
    is_possible &= ~(is_too_close & is_beside) & ((weights > 0) | is_alarming)
    # By likelihood, or the wide gate of a track long unseen would take a fresh track's sighting.
    costs = GATE_SIGMAS**2 / 2 * mismatch + np.log(across * nearer) + UNNAMED_COST * (labels != label)
    return _cheapest_pairs(np.where(is_possible, costs, np.inf))


def _cheapest_pairs(costs: np.ndarray) -> list[tuple[int, int]]:
    """Rows with columns, as if taken in order of cost: in each round, those that are each other's cheapest."""
    pairs: list[tuple[int, int]] = []
    rows, columns = map(np.arange, costs.shape)
    while costs.size:
        each, cheapest = np.arange(len(rows)), costs.argmin(axis=1)
        is_possible = np.isfinite(costs[each, cheapest])
        is_paired = is_possible & (costs.argmin(axis=0)[cheapest] == each)
        pairs += zip(rows[is_paired].tolist(), columns[cheapest[is_paired]].tolist(), strict=True)
        waiting, free = is_possible & ~is_paired, np.delete(np.arange(len(columns)), cheapest[is_paired])
        rows, columns, costs = rows[waiting], columns[free], costs[waiting][:, free]
    return pairs
