import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from tiny import LABELS, make_rows, make_text, write_csv

from modeling_mod.app.uploads import MAX_TEXT_CHARACTERS, MAX_TEXTS, Uploads


def connect(site):
    return Client(site.url, verbose=False, analytics_enabled=False)


def stored(site):
    return [path.read_bytes() for path in site.uploads.rglob("*") if path.is_file() and path.stat().st_size]


def test_twenty_users_at_once_each_get_their_own_answer(site, detector, tmp_path):
    (tmp_path / "same.txt").write_text(shared := make_text("generated", seed=99))

    def visit(number):
        client, text, rate = (
            connect(site),
            make_text(LABELS[number % 4], 40 + number, seed=number),
            (0.01, 0.05)[number % 2],
        )
        answer, expected = client.predict(text, rate, api_name="/detect"), detector.at_rate(rate).detect(text)
        # The page's process has more threads, and in bf16 their sums round differently.
        assert answer["probabilities"] == pytest.approx(expected.probabilities, abs=2e-4)
        assert (answer["meaning"], answer["spans"][-1]["end"]) == (expected.meaning, len(text))
        (answer,) = client.predict([handle_file(tmp_path / "same.txt")], api_name="/detect_files")
        return answer["input"], answer["label"]

    with ThreadPoolExecutor(20) as users:
        assert set(users.map(visit, range(20))) == {("same.txt", "generated")}
    assert shared.encode() not in stored(site)


def test_a_table_and_a_broken_file_give_rows_that_name_no_folder(site, detector, tmp_path):
    rows = make_rows(2)
    (tmp_path / "broken.pdf").write_text("not a PDF")
    files = [handle_file(write_csv(tmp_path / "rows.csv", rows)), handle_file(tmp_path / "broken.pdf")]
    *answers, broken = connect(site).predict(files, api_name="/detect_files")
    assert [own["detected_label"] for own in answers] == [detector.detect(row["text"]).label for row in rows]
    assert broken["error"].startswith("broken.pdf could not be read")
    assert str(site.uploads) not in json.dumps([answers, broken])


def test_the_server_enforces_the_limits(site, tmp_path):
    client = connect(site)
    with pytest.raises(AppError, match="the limit is 100,000"):
        client.predict("x" * (MAX_TEXT_CHARACTERS + 1), api_name="/detect")
    with pytest.raises(AppError, match="not in the list of choices"):
        client.predict("Some text.", 0.0001, api_name="/detect")
    table = write_csv(tmp_path / "long.csv", [{"text": "A row."}] * (MAX_TEXTS + 1))
    with pytest.raises(AppError, match=r"^long\.csv is past the limit of 2,000 rows"):
        client.predict([handle_file(table)], api_name="/detect_files")

    connection = HTTPConnection(site.url.removeprefix("http://"))
    connection.request("POST", "/gradio_api/queue/join", headers={"Content-Length": "60000000"})
    assert connection.getresponse().status == 413
    connection.close()


def test_it_is_private_by_default(site):
    config = connect(site).config
    assert site.url.startswith("http://127.0.0.1:")
    assert "public URL" not in site.log.read_text()
    assert (config["analytics_enabled"], config["run_history"], config["max_file_size"]) == (False, False, 20e6)
    # Past the queue, a caller could start any number of checks at once.
    direct = urllib.request.Request(f"{site.url}/gradio_api/run/detect", b'{"data": ["Text.", 0.01]}')
    direct.add_header("Content-Type", "application/json")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        urllib.request.urlopen(direct)


def test_a_file_that_two_visitors_sent_lasts_until_both_have_read_it(tmp_path):
    uploads, sent, other = Uploads(), tmp_path / "sent", tmp_path / "other"
    sent.touch(), other.touch()
    uploads.update([sent]), uploads.update([sent])
    uploads.delete([str(sent), str(other)])
    assert sent.exists()
    uploads.delete([str(sent)])
    assert (sent.exists(), other.exists()) == (False, True)
