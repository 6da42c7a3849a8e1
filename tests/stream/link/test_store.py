import numpy as np
import pytest

from stream.errors import GeochirpError
from stream.link import store
from tests.support.cli import records, run


def publish(directory, value):
    return store.publish(directory, {"weights": np.full(100, float(value))}, {"value": value})


def current_value(directory):
    return store.open_version(directory).arrays["weights"][0]


def test_a_version_is_named_after_its_content(tmp_path):
    assert publish(tmp_path / "a", 1) == publish(tmp_path / "b", 1) != publish(tmp_path / "b", 2)


@pytest.mark.parametrize("broken", [np.array([np.nan]), np.array([{}], object)])
def test_a_failed_publish_leaves_the_previous_version(tmp_path, broken):
    publish(tmp_path, 1)
    with pytest.raises((GeochirpError, ValueError)):
        store.publish(tmp_path, {"a": np.zeros(3), "weights": broken}, {})
    assert current_value(tmp_path) == 1
    assert len(list((tmp_path / "versions").iterdir())) == 1


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("weights.npy", lambda data: data[:-1] + b"\x01", "checksum"),
        ("weights.npy", lambda data: data[:200], "checksum"),
        ("manifest.json", lambda data: data[:50], "damaged"),
        ("manifest.json", lambda data: data.replace(b'"weights"', b'"other"'), "does not match"),
        ("manifest.json", lambda data: data.replace(b'"format": 1', b'"format": 99'), "newer geochirp"),
    ],
)
def test_damage_is_found_on_load_and_mended_by_publishing_again(tmp_path, name, damage, cause):
    file = tmp_path / "versions" / publish(tmp_path, 1) / name
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(GeochirpError, match=cause):
        store.open_version(tmp_path)
    publish(tmp_path, 1)
    assert current_value(tmp_path) == 1


def test_old_versions_are_pruned_but_not_the_one_just_in_use(tmp_path):
    versions = [publish(tmp_path, value) for value in range(store.KEPT_VERSIONS + 2)]
    assert [manifest.version for manifest in store.list_versions(tmp_path)] == versions[2:]
    store.activate(tmp_path, versions[2])
    publish(tmp_path, 99)
    assert store.open_version(tmp_path, versions[2]).details == {"value": 2}


def test_the_models_command_lists_and_rolls_back(tmp_path):
    first, second = publish(tmp_path, 1), publish(tmp_path, 2)
    listed = records(run("models", "--model", tmp_path, "--rollback"))
    assert [(row["version"], row["current"]) for row in listed] == [(first, True), (second, False)]
    assert current_value(tmp_path) == 1

    refused = run("models", "--model", tmp_path, "--rollback", check=False)
    assert (refused.returncode, refused.stderr) == (1, f"Error: there is no version before {first} to roll back to\n")

    run("models", "--model", tmp_path, "--use", second)
    assert current_value(tmp_path) == 2
