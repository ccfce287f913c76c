"""A kill, a power cut or an I/O error at every file operation.

tests/benchmarks/update_faults.py does the same to real processes.
"""

from contextlib import suppress

import pytest

from rimsight.errors import DownloadError, RimsightError
from tests.updates.faulty_disk import FaultyDisk, io_error, restore


@pytest.fixture
def taught(rig):
    """Runs release 2, with a lesson. Any fault that sends it back to release 1 would show."""
    rig.start().teach()
    rig.upgrade(2)
    return rig


def images_during(rig, work, **options):
    """Each distinct image, with the operation that it came before; and those from after the end."""
    images = {}

    def record(disk):
        for image in disk.images().values():
            images.setdefault(image, disk.operations[-1])

    with FaultyDisk(rig.state_dir, record, **options) as disk:
        work()
        return images, set(disk.images().values())


def started_from(rig, image):
    restore(rig.state_dir, image)
    rig.start()
    assert (rig.name_for("ink"), rig.alarms.active()) == ("ink", {})
    assert rig.files_are_whole()
    return rig.running


def check_update(rig, **options):
    pointer = rig.engineer.pointer(rig.engineer.sign(rig.model, 3))

    def update():
        rig.hear(pointer)
        rig.see("good", 3)

    during, after = images_during(rig, update, **options)
    assert {started_from(rig, image) for image in after} == {3}
    for image, operation in during.items():
        assert started_from(rig, image) in (2, 3), operation
        rig.hear(pointer)
        assert (rig.running, rig.name_for("ink")) == (3, "ink"), operation


def test_an_update_survives_a_kill_or_a_power_cut_at_every_operation(taught):
    check_update(taught)


@pytest.mark.parametrize("forgotten", [".part", ".draft", "models"])
def test_the_harness_notices_a_missing_sync(taught, forgotten):
    with pytest.raises((AssertionError, RimsightError)):
        check_update(taught, skips_sync=lambda path: path.name.endswith(forgotten))


def test_a_rollback_survives_a_kill_or_a_power_cut_at_every_operation(taught):
    taught.upgrade(3)
    during, after = images_during(taught, lambda: (taught.updater.roll_back(), taught.settle()))
    assert {started_from(taught, image) for image in during} == {2, 3}
    assert {started_from(taught, image) for image in after} == {2}


def test_a_lesson_is_whole_or_gone_after_a_kill_or_a_power_cut(rig):
    during, after = images_during(rig, lambda: (rig.teach(), rig.settle()))
    for image in [*during, *after]:
        restore(rig.state_dir, image)
        rig.start().settle()
        kept = rig.updater.report().lessons
        assert kept or image not in after
        assert (rig.name_for("ink") == "ink", rig.alarms.active()) == (bool(kept), {})
        # Only a folder that lost its mark to a power cut may stay, and never with a lesson's index.
        assert len(list(rig.state_dir.glob("lessons/*/lesson.json"))) == kept


def after_each_error(rig, work, on=""):
    """Yields after `work` has met one I/O error, at each of its operations in turn that holds `on`."""
    with FaultyDisk(rig.state_dir) as rehearsal:
        image = rehearsal.images()["kill"]
        work()
    for number, operation in enumerate(rehearsal.operations, 1):
        if on not in operation:
            continue
        restore(rig.state_dir, image)
        rig.start()

        def fail(disk, number=number):
            if len(disk.operations) == number:
                io_error()

        with FaultyDisk(rig.state_dir, fail), suppress(OSError, DownloadError):
            work()
        assert rig.see("rust").verdict == "fail"
        yield f"{number}: {operation}"


def test_an_update_outlasts_an_error_at_every_operation(rig):
    rig.upgrade(2)
    pointer = rig.engineer.pointer(rig.engineer.sign(rig.model, 3))
    for operation in after_each_error(rig, lambda: rig.hear(pointer)):
        assert rig.running in (2, 3), operation
        rig.settle()
        assert (rig.running, rig.keeper.store.read_state()[0].current.model.release) == (3, 3), operation
        assert rig.files_are_whole(), operation


def test_an_error_in_reading_a_lesson_is_not_blamed_on_the_model_and_loses_no_picture(taught, capsys):
    pointer = taught.engineer.pointer(taught.engineer.sign(taught.model, 3))
    picture = next(taught.state_dir.glob("lessons/*/*.png"))
    for operation in after_each_error(taught, lambda: taught.hear(pointer), on=f"open {picture.name}"):
        taught.settle()
        assert (taught.running, taught.name_for("ink")) == (3, "ink"), operation
        assert "left out" not in capsys.readouterr().err, operation


def test_a_rollback_outlasts_an_error_at_every_operation(taught):
    taught.upgrade(3)
    for operation in after_each_error(taught, lambda: (taught.updater.roll_back(), taught.settle())):
        assert taught.running == 2, operation
        taught.settle()
        assert taught.start().running == 2, operation


def test_a_disk_that_keeps_failing_neither_stops_a_rollback_nor_wakes_the_installer(rig):
    rig.upgrade(2)
    with FaultyDisk(rig.state_dir, lambda _: io_error()):
        rig.updater.roll_back()
        rig.keeper.on_change.append(lambda: pytest.fail("Saving again is no change."))
        rig.updater.step()
    assert (rig.running, "update_record" in rig.alarms.active()) == (1, True)
    rig.updater.step()
    assert (rig.alarms.active(), rig.start().running) == ({}, 1)
