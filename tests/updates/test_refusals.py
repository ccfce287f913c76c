"""Files and orders that must leave the old model running."""

import hashlib
import io
import json
import random
import zipfile
from contextlib import suppress

import pytest

from rimsight.errors import ModelError, RimsightError, UpdateError
from rimsight.inspection.inspector import Inspector
from rimsight.model.archive import open_model
from rimsight.updates.signatures import PREFIX, seal, unseal
from rimsight.updates.signed_model import verify_model
from rimsight.updates.statements import KeyChange, Rollback
from tests.support.models import rewritten


def refused(rig, progress, why):
    assert (progress.phase, rig.running) == ("refused", 1)
    assert why in progress.detail


def flipped(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def signed_as_it_is(engineer, like, content):
    """`rimsight sign` would refuse what these tests need signed."""
    with zipfile.ZipFile(like) as archive:
        release = unseal(archive.comment, None)[0]
    body = content[:-2]
    changes = {"sha256": hashlib.sha256(body).hexdigest(), "length": len(body)}
    comment = seal(release.model_copy(update=changes), engineer.key)
    path = engineer.folder / "malformed.rsm"
    path.write_bytes(body + len(comment).to_bytes(2, "little") + comment)
    return path


def test_an_unsigned_model(rig, v2):
    refused(rig, rig.offer(v2, served=rig.model.read_bytes()), "not signed")


def test_a_model_signed_by_a_stranger(rig, stranger):
    refused(rig, rig.offer(stranger.sign(rig.model)), "unknown here")


def test_a_model_altered_before_the_pointer_was_made(rig, v2):
    refused(rig, rig.offer(v2, served=flipped(v2.read_bytes(), 5000)), "altered")


def test_a_model_altered_on_the_server(rig, engineer, server, v2):
    pointer = engineer.pointer(v2)
    server.files["/0"] = flipped(v2.read_bytes(), 5000)
    refused(rig, rig.hear(pointer), "not the one that was signed")


def test_a_model_for_another_runtime(rig, engineer):
    refused(rig, rig.offer(engineer.sign(rig.model, onnxruntime="99.1")), "needs ONNX Runtime 99.1")


def test_a_model_for_another_product(rig, engineer):
    refused(rig, rig.offer(engineer.sign(rig.model, name="other")), "'other'")


def test_a_pointer_that_overstates_the_release(rig, v2):
    model = verify_model(v2, None).id.model_copy(update={"release": 9})
    refused(rig, rig.offer(v2, model=model), "not what was offered")


def test_a_replayed_release_even_after_a_rollback(rig, v2):
    rig.upgrade(3)
    rig.updater.roll_back()
    refused(rig, rig.offer(v2), "not newer than toy v3")


def test_a_replayed_order_even_after_a_restart(rig, engineer, v2):
    old = engineer.order(Rollback, model=verify_model(v2, None).id)
    rig.offer(v2)
    rig.stop().start().hear(old)
    assert (rig.running, "replay" in rig.refusal) == (2, True)


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda order: order.split(b" ", 3)[3], "no signature"),
        (lambda order: order.replace(b"line1", b"line2"), "altered"),
        (lambda order: order + b" " * 100_000, "no signature"),
    ],
    ids=["unsigned", "altered", "huge"],
)
def test_a_spoilt_pointer(rig, engineer, server, v2, spoil, why):
    assert rig.hear(spoil(engineer.pointer(v2))) is None
    assert (why in rig.refusal, server.starts) == (True, [])


def test_a_pointer_for_another_station(rig, v2):
    assert (rig.offer(v2, stations=("line2",)), rig.refusal) == (None, "It is for other stations.")


def test_with_no_trusted_key_updates_are_off(rig, v2):
    rig.configure(trusted_keys=[]).start().offer(v2)
    with pytest.raises(UpdateError, match="off"):
        rig.install(v2)
    assert (rig.running, list(rig.state_dir.iterdir())) == (1, [])


def test_a_cut_file_on_a_usb_stick(rig, v2):
    v2.write_bytes(v2.read_bytes()[:-1000])
    with pytest.raises(UpdateError, match="cut short"):
        rig.install(v2)
    assert not list(rig.models.iterdir())


def test_an_archive_with_escaping_paths(rig, engineer, v2, tmp_path):
    names = ["../../../escaped", str(tmp_path / "escaped")]
    content = zipped(members_of(v2) | dict.fromkeys(names, b"!"))
    refused(rig, rig.offer(signed_as_it_is(engineer, v2, content)), "members")
    listed = rewritten(rig.model, tmp_path / "listed.rsm", lambda m: m.update(dict.fromkeys(names, b"!")))
    rig.offer(engineer.sign(listed, 3))
    assert not list(tmp_path.rglob("escaped"))


def test_an_archive_with_huge_expansion(rig, engineer, v2):
    content = zipped(members_of(v2) | {"manifest.json": b" " * 20_000_000}, zipfile.ZIP_DEFLATED)
    refused(rig, rig.offer(signed_as_it_is(engineer, v2, content)), "other kind of zip")


def test_a_manifest_that_contradicts_the_signature(rig, engineer, v2):
    refused(rig, rig.offer(signed_as_it_is(engineer, v2, rig.model.read_bytes())), "manifest does not say")


def test_an_archive_whose_offsets_lie_is_not_blamed_on_the_disk(rig, engineer, v2):
    refused(rig, rig.offer(signed_as_it_is(engineer, v2, rig.model.read_bytes()[999:])), "damaged")


def mutations(content, count, near_ends=False):
    rng = random.Random(6)
    for _ in range(count):
        spoilt = bytearray(content)
        for _ in range(rng.randint(1, 3)):
            at = (
                rng.randrange(-min(600, len(spoilt)), min(130, len(spoilt)))
                if near_ends
                else rng.randrange(len(spoilt))
            )
            piece = rng.choice(
                [rng.randbytes(rng.randint(0, 4)), b"\xff" * 4, b"9" * 12, b"-", b'"', b"[", b"\0"]
            )
            spoilt[at : at + rng.choice([len(piece), len(piece), 0, 1])] = piece
        if spoilt != content:
            yield bytes(spoilt[: rng.choice([None] * 9 + [rng.randrange(len(spoilt))])])


def test_fuzzed_orders_are_all_refused(rig, engineer, v2):
    for order in mutations(engineer.pointer(v2), 1000):
        assert rig.hear(order) is None


def test_fuzzed_statements_under_a_good_signature_raise_only_refusals(engineer, v2):
    for order in (engineer.pointer(v2), engineer.order(KeyChange, add=("0" * 64,))):
        for text in mutations(order.split(b" ", 3)[3], 1000):
            signature = engineer.key.sign(PREFIX + text).hex()
            with suppress(UpdateError):
                unseal(PREFIX + f"{engineer.public} {signature} ".encode() + text, {engineer.public})


@pytest.mark.parametrize("near_ends", [False, True])
def test_fuzzed_signed_models_are_all_refused(engineer, v2, near_ends):
    for content in mutations(v2.read_bytes(), 400, near_ends):
        v2.write_bytes(content)
        with pytest.raises(UpdateError):
            verify_model(v2, {engineer.public})


def test_fuzzed_archives_raise_only_refusals(toy, tmp_path):
    for content in mutations(toy().read_bytes(), 400, near_ends=True):
        (tmp_path / "m.rsm").write_bytes(content)
        with suppress(ModelError), open_model(tmp_path / "m.rsm"):
            pass


def test_fuzzed_manifests_raise_only_refusals(toy, tmp_path):
    members = members_of(toy())
    manifest = json.loads(members["manifest.json"])
    listed = json.dumps(manifest.pop("members")).encode()
    for text in mutations(json.dumps(manifest).encode()[:-1], 300):
        members["manifest.json"] = text + b', "members": ' + listed + b"}"
        (tmp_path / "m.rsm").write_bytes(zipped(members))
        with suppress(RimsightError):
            Inspector.load(tmp_path / "m.rsm", threads=1)


def test_fuzzed_members_under_a_good_signature_are_refused_or_pass_their_checks(rig, engineer, tmp_path):
    members = {name: content for name, content in members_of(rig.model).items() if name.startswith("int8/")}
    outcomes = set()
    for release, (name, content) in enumerate(sorted(members.items()), 2):
        spoilt = [*mutations(content[:128], release)][-1] + content[128:]
        both = {name: spoilt, name.replace("int8", "float"): spoilt}
        model = rewritten(rig.model, tmp_path / "m.rsm", lambda members, both=both: members.update(both))
        outcomes.add(rig.install(engineer.sign(model, release)).phase)
        assert rig.see("rust").verdict != "pass"
    assert outcomes == {"refused", "probation"}
