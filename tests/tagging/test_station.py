import cv2
import numpy as np

from tests.support.broker import Broker, Listener
from tests.support.processes import Station
from tests.tagging.scenes import COLOURS, scene


def test_a_station_publishes_the_tags_of_what_its_mask_leaves_visible(tag_model, tmp_path):
    pixels = scene(["blue", "red"], np.random.default_rng(2))
    left = (pixels[:, :40] == COLOURS["red"]).all(axis=2).any()
    mask = np.full(pixels.shape[:2], 255, np.uint8)
    mask[:, slice(0, 40) if left else slice(40, 80)] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    cv2.imwrite(str(tmp_path / "part.png"), pixels[..., ::-1])
    with (
        Broker(tmp_path / "broker") as broker,
        Listener(broker) as listener,
        Station(tmp_path / "station", tag_model) as station,
    ):
        station.feed([tmp_path / "part.png"])
        station.start(mqtt={"url": broker.url}, inspection={"mask": tmp_path / "mask.png"})
        [result] = listener.wait_for_results(1)
    assert (result["verdict"], result["visible"]) == ("not_judged", 0.5)
    assert [tag["tag"] for tag in result["tags"]] == ["blue"]
    assert "blue" in result["caption"]
