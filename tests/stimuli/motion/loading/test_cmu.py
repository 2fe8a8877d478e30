import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from limen.stimuli.errors import StimulusError
from limen.stimuli.motion.formats.amc import read_amc
from limen.stimuli.motion.loading import cmu

ASF = b""":root
order TX TY TZ
:bonedata
begin
name spine
direction 0 1 0
length 2
axis 0 0 0 XYZ
end
:hierarchy
root spine
"""
AMC = b"1\nroot 0 0 0\n2\nroot 1 2 3\n"
MOTION = "/subjects/02/02_01.amc"


class Database(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path, 404)
        if isinstance(content, int):
            self.send_error(content)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content) + self.server.withheld))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Every test here talks to this server, and never to the real one."""
    with HTTPServer(("127.0.0.1", 0), Database) as server:
        server.files = {"/subjects/02/02.asf": ASF, MOTION: AMC}
        server.asked, server.withheld = [], 0
        monkeypatch.setenv("LIMEN_CMU_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("LIMEN_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["cmu:02_01", "cmu:2_1", " CMU:002_01 "])
def test_take_is_fetched_once_and_only_on_request(name, server, tmp_path):
    assert cmu.is_take(name)
    with pytest.raises(StimulusError, match="Run `limen fetch cmu:02_01`"):
        cmu.cached_take(name)
    assert not server.asked
    path = cmu.fetch_take(name)
    assert path == cmu.cached_take(name) == cmu.fetch_take(name)
    assert path == tmp_path / "cache" / "cmu" / "02_01.amc"
    assert server.asked == list(server.files)
    assert sorted(file.name for file in path.parent.iterdir()) == ["02.asf", "02_01.amc"]
    assert read_amc(path).positions(1).tolist() == [[1, 2, 3], [1, 4, 3]]


def test_damaged_copy_in_the_cache_is_fetched_again():
    cmu.fetch_take("cmu:2_1").write_bytes(AMC[:-4])
    assert cmu.fetch_take("cmu:2_1").read_bytes() == AMC


def test_paths_are_not_takes():
    assert not any(map(cmu.is_take, ["cmu/124_01.bvh", "124_01", "C:\\cmu:1_1", ""]))


@pytest.mark.parametrize(
    "take", ["", "124", "../2_1", "2_1/../x", "2_1?x", "2_1.amc", "٢_١", "2_1\n3", "1234_1"]
)
@pytest.mark.parametrize("function", [cmu.cached_take, cmu.fetch_take])
def test_malformed_name_reaches_neither_disk_nor_server(function, take, server, tmp_path):
    with pytest.raises(StimulusError, match=r"does not name a CMU take.* cmu:124_01"):
        function(f"cmu:{take}")
    assert not server.asked and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (404, r"02_01.amc: the database has no such file \(404\)"),
        (503, "error 503. Try again later"),
        (b"\n<!DOCTYPE html><p>Sign in", "the server sent a web page instead of the data"),
        (AMC[:-4], f"damaged, and was not kept. http://127.0.0.1:.*{MOTION}, line 4"),
        (b"", "holds no motion"),
        (b"#" * 1001, "over the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_failed_download_says_why_and_leaves_nothing(
    content, message, server, tmp_path, monkeypatch
):
    monkeypatch.setattr(cmu, "MAX_DOWNLOAD_BYTES", 1000)
    server.files[MOTION] = content
    with pytest.raises(StimulusError, match=message):
        cmu.fetch_take("cmu:2_1")
    assert not list((tmp_path / "cache" / "cmu").iterdir())


def test_download_that_breaks_off_is_not_kept_though_it_parses(server, tmp_path):
    server.withheld = 13
    with pytest.raises(StimulusError, match="broke off"):
        cmu.fetch_take("cmu:2_1")
    assert not list((tmp_path / "cache" / "cmu").iterdir())


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_no_connection(listening, monkeypatch):
    monkeypatch.setattr(cmu, "MAX_SILENCE", 0.1)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listening:
            own.listen()
        monkeypatch.setenv("LIMEN_CMU_URL", f"http://127.0.0.1:{own.getsockname()[1]}")
        with pytest.raises(StimulusError, match=r"cannot be downloaded .* Check the connection"):
            cmu.fetch_take("cmu:2_1")


def test_unusable_settings_get_a_message(tmp_path, monkeypatch):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(StimulusError, match=r"cannot be written.* LIMEN_CACHE"):
        cmu.fetch_take("cmu:2_1")
    monkeypatch.setenv("LIMEN_CMU_URL", tmp_path.as_uri())
    with pytest.raises(StimulusError, match="Give an http or https address"):
        cmu.fetch_take("cmu:2_1")
