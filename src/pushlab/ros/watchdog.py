"""Tells the user about silent topics and mismatched clocks. It runs on the wall clock."""

from __future__ import annotations

import time
from typing import Mapping

import rospy

SILENCE_S = 4.0
CLOCK_GAP_S = 2.0

Heard = Mapping[str, "tuple[float, float]"]  # name: (monotonic time, stamp) of the last message


class Watchdog:
    """Says each fault once, and says when it is over."""

    def __init__(self, expected: Mapping[str, tuple[str, str]]) -> None:
        """expected maps a stream's name to its topic and what to try when that is silent."""
        self.faults: dict[str, str] = {}
        self._expected = expected
        self._started_s = time.monotonic()

    def check(self, heard: Heard) -> None:
        now_s = time.monotonic()
        faults = {}
        for name, (topic, fix) in self._expected.items():
            if now_s - heard.get(name, (self._started_s,))[0] > SILENCE_S:
                faults[topic] = self.faults.get(topic) or f"{_silence(topic)}; {fix}"
        clock = self._clock_fault(heard, now_s)
        if clock:
            faults["the clock"] = clock
        for name in faults.keys() - self.faults.keys():
            rospy.logwarn("%s", faults[name])
        for name in self.faults.keys() - faults.keys():
            rospy.loginfo("%s is working", name)
        self.faults = faults

    def _clock_fault(self, heard: Heard, now_s: float) -> str | None:
        if now_s - self._started_s > SILENCE_S and rospy.get_time() == 0:
            return (
                "/use_sim_time is true but nothing publishes /clock; "
                "play the bag with --clock, or run: rosparam set /use_sim_time false"
            )
        latest = {name: heard[name] for name in self._expected if name in heard}
        recent = {name: stamp_s for name, (at_s, stamp_s) in latest.items() if now_s - at_s < 0.5}
        gap_s = max(recent.values(), default=0) - min(recent.values(), default=0)
        if gap_s < CLOCK_GAP_S:
            return None
        early, *_, late = sorted(recent, key=recent.__getitem__)
        return (
            f"{late} stamps are {gap_s:.1f} s ahead of {early} stamps, so they cannot be joined; "
            "replay with camera:=bag (or use_sim_time and --clock), or synchronise the machines"
        )


def _silence(topic: str) -> str:
    name = rospy.resolve_name(topic)
    if any(name == published for published, _ in rospy.get_published_topics()):
        # Others keep /tf busy, so what is missing there is one link.
        return f"{name} lacks a transform" if name == "/tf" else f"{name} is advertised but silent"
    return f"nothing publishes {name}"
