"""Lists of photos, and servers that misbehave."""

import base64
import threading

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from servers import Https, serving

import velours as library

PHOTOS = {name: {"metal": 3 + number, "paper": 50} for number, name in enumerate(["a.png", "b c.png", "é,1.png"])}


@pytest.fixture
def web(belt, certificate, monkeypatch, tmp_path):
    """Serves the belt's photos and labels."""
    _, file, photos, *out = belt(PHOTOS)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with serving(Https(certificate)) as server:
        server.paths = {
            f"/{path}": (photos / name).read_bytes()
            for path, name in zip(["a.png", "b%20c.png", "%C3%A9,1.png"], PHOTOS, strict=True)
        }
        server.urls = [f"https://{server.host}{path}" for path in server.paths]
        server.paths["/labels.json"] = (tmp_path / "labels.json").read_bytes()
        server.run = lambda *places: ("run", file, *places, *out)
        server.check = lambda url: ("check", file, f"--set=labels.file={url}")
        yield server


def test_photos_from_a_list_give_the_files_of_a_folder(velours, web, figures, tmp_path):
    velours(*web.run(tmp_path / "photos"))
    expected = figures(tmp_path / "out")
    urls = [url.replace("//", "//camera:pa%2Fssword@") for url in web.urls]
    (tmp_path / "list.txt").write_text("\n".join([*urls, urls[0]]))
    result = velours(*web.run(f"@{tmp_path}/list.txt"), "--restart")
    assert figures(tmp_path / "out") == expected
    assert web.requests[0][1]["Authorization"] == "Basic " + base64.b64encode(b"camera:pa/ssword").decode()
    assert b"ssword" not in (tmp_path / "out/job.sqlite").read_bytes() + (result.stdout + result.stderr).encode()

    web.paths["/a.png"] = web.paths["/b%20c.png"]
    assert "(2 in earlier runs)" in velours(*web.run(*urls)).stdout
    web.paths = dict.fromkeys(web.paths, lambda client: client.answer(403))
    assert "(3 in earlier runs)" in velours(*web.run(*urls)).stdout
    web.paths.clear()
    assert velours(*web.run(*urls), status=3).stderr.count("answered 404") == 3
    assert "put @ before its name" in velours(*web.run(tmp_path / "list.txt"), status=3).stderr


@pytest.mark.filterwarnings("ignore")
def test_an_onnx_model_and_its_card_come_from_urls(velours, web, pipeline, tmp_path):
    import torch

    network = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 4), torch.nn.Flatten())
    torch.onnx.export(network, (torch.zeros(1, 3, 4, 4),), tmp_path / "model.onnx", dynamo=False)
    web.paths["/model.onnx"] = (tmp_path / "model.onnx").read_bytes()
    web.paths["/card.json"] = b'{"classes": ["can", "film"], "mean": [0, 0, 0], "std": [1, 1, 1]}'
    file = pipeline(
        whole={"type": "whole_photo"},
        crops={"type": "crop", "in": {"instances": "whole"}},
        labels={"type": "classify", "in": {"crops": "crops"}, "model": f"https://{web.host}/model.onnx"},
    )
    assert "in a `card`" in velours("check", file, status=2).stderr
    velours("check", file, f"--set=labels.card=https://{web.host}/card.json")


def test_a_query_tells_photos_apart_and_is_not_stored(web, tmp_path):
    found = library.find_photos(*(f"{web.urls[0]}?id={number}&token=secret" for number in (1, 2, 1)))
    assert len(found) == 2 and "secret" not in str(found)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffphotos/a.png\r\n\r\n  photos/b c.png \r\nphotos/é,1.png",
        'Photos of lot 4;;\n\nphotos;;\n"photos\\a.png";;\n;;\nphotos\\b c.png;;\n"photos/é,1.png";;\n',
        'Lot 4\nNo,Path,kg\n1,photos/a.png,3\n,,\n2,photos/b c.png,\n3,"photos/é,1.png",5\n',
        "# all of them\nphotos/\n# photos/gone.png\n",
    ],
)
def test_a_list_as_people_save_it(belt, tmp_path, text):
    belt(PHOTOS)
    (tmp_path / "list.csv").write_text(text, newline="")
    assert library.find_photos(f"@{tmp_path}/list.csv") == library.find_photos(tmp_path / "photos")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (b"photos/a.png\nphotos/gone.png", r"list.csv:2: there is no .photos/gone.png."),
        (b"photos/gone.png\nphotos/a.png", r"list.csv:1: there is no"),
        (b"photos/mondya\nphotos/a.png", r"list.csv:1: there is no"),
        (b"photos/a.png  # blurred\nphotos/b c.png", r"list.csv:1: there is no"),
        (b"https:/u:secret@127.0.0.1:1/a.png", "not as a path"),
        (b"what,weight\nphotos/a.png,3", "list.csv:2: the list has several columns"),
        (b"file,weight\nphotos/a.png,3\n,4", "list.csv:3: this row names no photo"),
        (b"7;https://u:secret@127.0.0.1:1/a.png", "list.csv:1: the list has several columns"),
        (b"https://127.0.0.1:1/a.png,secret", "several columns"),
        (b"https://user:se/cret@127.0.0.1:1/a.png", "no valid host"),
        (b"ftp://user:secret@127.0.0.1:1/a.png", "must start with https:// or s3://"),
        (b"http://camera.invalid/a.png?secret", "use https://"),
        ("photos/a.png".encode("utf-16"), "not UTF-8"),
        (b"\n", "it names no photo"),
    ],
)
def test_a_wrong_list_is_named_with_its_line(belt, tmp_path, text, reason):
    belt(PHOTOS)
    (tmp_path / "list.csv").write_bytes(text)
    with pytest.raises(library.Error, match=reason) as refusal:
        library.find_photos(f"@{tmp_path}/list.csv")
    assert "cret" not in str(refusal.value)


def test_an_unknown_certificate_and_a_redirect_out_of_tls_are_refused(velours, web, monkeypatch):
    web.paths["/moved"] = lambda client: client.answer(302, Location="/labels.json")
    web.paths["/plain"] = lambda client: client.answer(302, Location=f"http://{web.host}/labels.json")
    web.paths["/loop"] = lambda client: client.answer(302, Location="/loop")
    velours(*web.check(f"https://{web.host}/moved"))
    assert '"http"' in velours(*web.check(f"https://{web.host}/plain"), status=2).stderr
    assert "redirects" in velours(*web.check(f"https://{web.host}/loop"), status=2).stderr
    monkeypatch.delenv("SSL_CERT_FILE")
    refusal = velours(*web.check(f"https://u:secret@{web.host}/moved?token=secret"), status=2).stderr
    assert "certificate is not trusted" in refusal and "secret" not in refusal


def test_a_file_that_is_gone_too_large_or_of_unknown_length_is_not_taken(velours, web, cache):
    url, labels = f"https://{web.host}/labels.json", web.paths["/labels.json"]
    web.paths["/labels.json"] = lambda client: client.answer(200, labels, **{"Content-Length": 2**40})
    assert "larger than the limit of 8192 MiB" in velours(*web.check(url), status=2).stderr
    web.paths["/labels.json"] = lambda client: (
        client.answer(200, labels, **{"Content-Length": None}),
        client.connection.unwrap(),
    )
    assert "does not say how long" in velours(*web.check(url), status=2).stderr
    assert list(cache.glob("*/labels.json")) == []

    web.paths["/labels.json"] = labels
    velours(*web.check(url))
    del web.paths["/labels.json"]
    web.requests.clear()
    assert "answered 404" in velours(*web.check(url), status=2).stderr
    assert len(web.requests) == 1


def test_a_server_that_stalls_or_is_busy_is_asked_again(velours, web, monkeypatch):
    over, labels = threading.Event(), web.paths["/labels.json"]
    turns = [lambda _: over.wait(60), lambda client: client.answer(503)]
    web.paths["/labels.json"] = lambda client: turns.pop(0)(client) if turns else client.answer(200, labels)
    monkeypatch.setenv("VELOURS_URL_TIMEOUT", "1")
    try:
        velours(*web.check(f"https://{web.host}/labels.json"), timeout=50)
    finally:
        over.set()
    assert turns == []


def test_a_server_that_is_down_is_not_asked_for_every_photo(velours, web):
    web.paths = {f"/{number}.png": lambda client: client.answer(503) for number in range(200)}
    failures = velours(*web.run(*(f"https://{web.host}{path}" for path in web.paths)), status=3).stderr.splitlines()
    assert len(failures) == 200 and all("503" in line for line in failures)
    assert len(web.requests) < 80


def test_a_few_broken_photos_do_not_pass_for_a_server_that_is_down(velours, web):
    web.paths |= {f"/{number}.png": lambda client: client.answer(500) for number in range(6)}
    urls = [f"https://{web.host}{path}" for path in web.paths if path.endswith(".png")]
    assert velours(*web.run(*urls), status=3).stdout.startswith(("2 of 9", "3 of 9"))
    assert sum(path == "/0.png" for path, _ in web.requests) == 4


def test_a_request_with_a_session_token_is_signed_as_botocore_signs_it(velours, web, monkeypatch):
    keys = Credentials("AKIDTEST", "made-up/secret", "made-up+token==")
    settings = {"ACCESS_KEY_ID": keys.access_key, "SECRET_ACCESS_KEY": keys.secret_key, "SESSION_TOKEN": keys.token}
    for name, value in (settings | {"REGION": "eu-west-3", "ENDPOINT_URL_S3": f"https://{web.host}"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    web.paths["/plant/a%20b%2B.json"] = web.paths["/labels.json"]
    velours(*web.check("s3://plant/a b+.json"))

    [(path, headers)] = web.requests
    fields = dict(field.split("=") for field in headers["Authorization"].replace(",", " ").split()[1:])
    signed = {name: headers[name] for name in fields["SignedHeaders"].split(";")}
    assert signed["x-amz-security-token"] == keys.token
    request = AWSRequest("GET", f"https://{web.host}{path}", signed)
    request.context["timestamp"] = headers["x-amz-date"]
    oracle = S3SigV4Auth(keys, "s3", "eu-west-3")
    assert fields["Signature"] == oracle.signature(
        oracle.string_to_sign(request, oracle.canonical_request(request)), request
    )
