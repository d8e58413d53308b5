"""Turns one object's sightings, which flicker, into an alarm that comes quickly and goes slowly."""

from edge.cab.tracking.placement import Zone

# Frame times are rounded, and three frames at 30 a second must count as a tenth of a second.
SLACK_S = 2e-3
WARNED = Zone.MARGIN, Zone.TRACK


class Alarm:
    def __init__(self, confirm_s: float, release_s: float) -> None:
        self._confirm_s, self._release_s = confirm_s, release_s
        self._seen_s: dict[Zone, float] = {}
        self._absent_s: dict[Zone, float] = {}
        self.zone = Zone.OUTSIDE
        """The worst in which the object is confirmed."""

    def update(self, seen: Zone, step_s: float, evidence_s: float) -> None:
        """A frame `step_s` after the last shows the object in this zone, which is worth `evidence_s` of seeing."""
        for zone in WARNED:
            if seen >= zone:
                self._seen_s[zone], self._absent_s[zone] = self._seen_s.get(zone, 0) + evidence_s, 0.0
            elif zone in self._seen_s:
                self._absent_s[zone] += step_s
                # Stray sightings that lie far apart must not add up to an alarm.
                patience_s = self._release_s if self.zone >= zone else min(self._release_s, 3 * self._confirm_s)
                if self._absent_s[zone] + SLACK_S >= patience_s:
                    del self._seen_s[zone]
        confirmed = [zone for zone, seen_s in self._seen_s.items() if seen_s + SLACK_S >= self._confirm_s]
        self.zone = max(confirmed, default=Zone.OUTSIDE)
