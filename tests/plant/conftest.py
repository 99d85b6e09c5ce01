import os

import pytest
from support.belt import belt, written
from support.lot import lot
from support.smtp import certificate, server
from support.watch import make_plant, watched

__all__ = ["belt", "certificate", "lot", "make_plant", "server", "watched", "written"]


@pytest.fixture(scope="module", autouse=True)
def only_loopback():
    """No proxy, no AWS account of whoever runs the tests, and no look-up of a cloud's metadata."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AWS_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
        yield


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VELOURS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def figures():
    """Every file that the summaries wrote, but the mail, whose date changes."""

    def read(folder):
        files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".eml")
        named = {file.relative_to(folder).as_posix(): file for file in files}
        found = {
            name: file.read_bytes() for name, file in named.items() if not name.startswith(("job.", ".", "closed/"))
        }
        assert "shares.json" in found
        return found

    return read
