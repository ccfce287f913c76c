"""Feeds a station while it is killed and its broker is stopped."""

import random
import time

from tests.support.waiting import wait_until


def feed_through_outages(station, broker, listener, pictures, kills, broker_stops):
    """Returns every message on the result topic, repeats included, once the station has sent its last."""
    rng = random.Random(0)
    stop_rounds = {kills * (stop + 1) // (broker_stops + 1) for stop in range(broker_stops)}
    for turn in range(kills):
        share, done = pictures[turn::kills], station.last_seq()
        station.feed(share[3:])
        # Each kill lands at some moment of real work: spooling, inspecting, committing or publishing.
        if turn % 2:
            wait_until(lambda done=done: station.last_seq() > done)
        time.sleep(rng.uniform(0, 0.02))
        if turn in stop_rounds:
            broker.stop()
        station.kill()
        station.feed(share[:3])
        if turn - 1 in stop_rounds - {turn}:
            broker.start()
        station.restart()
    if not broker.process:
        broker.start()
    listener.wait_for_results(len(pictures))
    # Long enough for a scan to take a file a second time, if it were going to.
    time.sleep(2)
    station.stop()
    listener.wait_for_results(station.last_seq())
    return listener.payloads("result")
