"""Photos and models in SeaweedFS, on loopback."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from servers import ACCESS_KEY, SECRET_KEY, Relay, seaweedfs, serving


@pytest.fixture(scope="module")
def store(only_loopback, tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")) as client:
        yield client


@pytest.fixture
def put(store):
    return lambda key, body: store.put_object(Bucket="plant", Key=key, Body=body)


@pytest.fixture
def relay(store, monkeypatch):
    with serving(Relay(int(store.meta.endpoint_url.rpartition(":")[2]))) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_address[1]}/")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY + "\n")
        yield server


def noise(seed, width=24):
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(16, width, 3), dtype=np.uint8)).save(file, "PNG")
    return file.getvalue()


@pytest.fixture
def whole(pipeline):
    return pipeline(
        whole={"type": "whole_photo"},
        unique={"type": "priority_nms", "in": {"instances": "whole"}},
        shares={"type": "composition", "in": {"instances": "unique"}},
        report={"type": "report", "in": {"composition": "shares", "instances": "unique"}},
    )


def test_a_prefix_of_more_than_1000_keys_gives_the_files_of_a_folder(velours, whole, put, relay, figures, tmp_path):
    photos = {f"{number % 3}/{number}.png": noise(number, 24 + number % 7) for number in range(1100)}
    photos |= {
        "0/é &+=%41?#<x>.PNG": noise(1),
        ".hidden/a.png": b"",
        "0/notes.txt": b"x",
        "old/.velours-output": b"",
        "old/a/b.png": b"",
    }
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, [f"line 1&/{name}" for name in photos], photos.values()))
    put("line 1&0/neighbour.png", noise(0))
    for name, body in photos.items():
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "photos" / name).write_bytes(body)
    velours("run", whole, tmp_path / "photos", "--out", tmp_path / "local")

    command = ("run", whole, "s3://plant/line 1&", "--out", tmp_path / "out")
    relay.victim, relay.cuts = b"continuation-token", 1
    assert velours(*command).stdout.startswith("1101 of 1101 photos done")
    assert relay.cuts == 0
    assert figures(tmp_path / "out") == figures(tmp_path / "local")

    put("line 1&/2/5.png", noise(5, 99))
    relay.requests.clear()
    assert "(1100 in earlier runs)" in velours(*command).stdout
    assert len(relay.requests) < 30  # two pages, the changed photo and the report's pictures


def test_a_dropped_connection_is_tried_again_and_then_fails_the_photo_alone(velours, whole, put, relay, tmp_path):
    for name in ("a", "b", "c"):
        put(f"dropped/{name}.png", noise(ord(name)))
    command = ("run", whole, "s3://plant/dropped/", "--out", tmp_path / "out")
    relay.victim, relay.cuts = b"b.png", 1000
    assert "b.png: it cannot be fetched: " in velours(*command, status=3).stderr
    assert relay.cuts == 1000 - 4
    relay.cuts = 2
    assert velours(*command).stdout.startswith("3 of 3 photos done (2 in earlier runs)")
    assert relay.cuts == 0


def test_a_model_is_fetched_once_and_again_only_when_it_changes(
    velours, pipeline, put, relay, example, cache, tmp_path
):
    first, second = ((example / "models" / name).read_bytes() for name in ("material.pt", "paper_or_reject.pt"))
    file = pipeline(
        whole={"type": "whole_photo"},
        crops={"type": "crop", "in": {"instances": "whole"}},
        labels={"type": "classify", "in": {"crops": "crops"}, "model": "s3://plant/models/belt.pt"},
    )
    (tmp_path / "a.png").write_bytes(noise(0))
    command = ("run", file, tmp_path / "a.png", "--out", tmp_path / "out")

    def cached():
        return {file.read_bytes() for file in cache.rglob("*") if file.is_file() and file.stat().st_size > 200}

    put("models/belt.pt", first)
    relay.victim, relay.cuts = b"belt.pt", 4
    assert "cannot fetch s3://plant/models/belt.pt: " in velours(*command, status=2).stderr
    assert cached() == set()
    relay.cuts = 1
    assert velours(*command).stderr == ""
    assert cached() == {first}
    relay.bytes_down = 0
    assert "(1 in earlier runs)" in velours(*command).stdout
    assert 0 < relay.bytes_down < 2000

    put("models/belt.pt", second)
    relay.cuts = 4
    assert "using the copy in the cache" in velours(*command).stderr
    assert cached() == {first}
    assert "labels.model changed since these photos were done" in velours(*command, status=1).stderr
    velours(*command, "--restart")
    assert cached() == {first, second}
    relay.is_down = True
    assert "using the copy in the cache" in velours(*command).stderr

    relay.is_down = False
    for copy in cache.glob("*/belt.pt"):
        copy.write_bytes(b"damaged")
    assert "(1 in earlier runs)" in velours(*command).stdout
    assert cached() == {second}
    assert all(folder.stat().st_mode & 0o077 == 0 for folder in cache.iterdir())


def test_no_credential_reaches_a_message_or_the_record(velours, whole, store, put, relay, monkeypatch, tmp_path):
    put("signed/a b.png", noise(0))
    out = ("--out", tmp_path / "out")
    said = []
    for lifetime in (600, 700):
        urls = [
            store.generate_presigned_url("get_object", {"Bucket": "plant", "Key": f"signed/{name}.png"}, lifetime)
            for name in ("a b", "gone")
        ]
        (tmp_path / "list.txt").write_text("\n".join(urls))
        said.append(velours("run", whole, f"@{tmp_path}/list.txt", *out, status=3))
    assert "(1 in earlier runs)" in said[1].stdout
    assert json.loads((tmp_path / "out/job.json").read_text())["photos"]["failed"] == [
        {"file": "gone.png", "reason": 'it cannot be fetched: the server answered 404 "NoSuchKey"'}
    ]
    said.append(velours("run", whole, f"s3://{ACCESS_KEY}:{SECRET_KEY}@plant/signed/", *out, status=1))
    assert "nothing is stored there" in velours("run", whole, "s3://plant/sined", *out, status=1).stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY + "x")
    said.append(velours("run", whole, "s3://plant/signed", *out, status=1))
    assert '403 "SignatureDoesNotMatch"; check the AWS keys' in said[-1].stderr

    texts = [(one.stdout + one.stderr).encode() for one in said] + [
        file.read_bytes() for file in (tmp_path / "out").iterdir()
    ]
    for secret in (ACCESS_KEY, SECRET_KEY, urls[0].rpartition("=")[2]):
        assert not any(secret.encode() in text for text in texts)
