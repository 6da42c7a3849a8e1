"""The API of two real workers that share one feed."""

import http.client
import json
import subprocess
import sys
from collections import Counter
from contextlib import closing
from urllib.parse import quote

import jsonschema
import pytest
import shapely

from tests.support.brokers import unique_topics
from tests.support.cli import records, run
from tests.support.records import read_all, send
from tests.support.workers import WorkerProcess, wait_drained, wait_until

TOPICS = unique_topics(4)


@pytest.fixture(scope="module")
def posts(city_dir):
    return (city_dir / "posts.jsonl").read_bytes().splitlines()[:4000]


@pytest.fixture(scope="module")
def workers(embedded_broker, model_dir, posts, tmp_path_factory):
    embedded_broker.create_topics(TOPICS)
    arguments = (embedded_broker, TOPICS, model_dir, tmp_path_factory.mktemp("workers"), "--recluster-every=1s")
    with WorkerProcess(*arguments) as first, WorkerProcess(*arguments) as second:
        both = [first.wait_ready(), second.wait_ready()]
        wait_until(lambda: [each.metric("geochirp_assigned_partitions") for each in both] == [2, 2])
        send(embedded_broker.connection, TOPICS.input, posts, keys=[str(row) for row in range(len(posts))])
        wait_drained(embedded_broker.connection, TOPICS, workers=both)
        newest = max(json.loads(post)["created_at"] for post in posts)[:19]
        for worker in both:
            wait_until(lambda: {cell["run"][:19] for cell in get(worker, "/v1/estimates")["cells"]} == {newest})  # noqa: B023
        yield both
        assert "Traceback" not in first.log() + second.log()


@pytest.fixture(scope="module")
def in_window(embedded_broker, workers):
    """The annotated topic's records that are in the window."""
    window = get(workers[0], "/v1/status")["window"]
    annotations = [json.loads(message.value()) for message in read_all(embedded_broker.connection, TOPICS.annotated)]
    return [each for each in annotations if window["start"][:19] <= each["created_at"][:19] < window["end"][:19]]


def connect(worker):
    return closing(http.client.HTTPConnection("127.0.0.1", worker.port, timeout=60))


def ask(worker, path, body=None):
    with connect(worker) as connection:
        connection.request("GET" if body is None else "POST", path, body)
        response = connection.getresponse()
        return response.status, json.load(response)


def get(worker, path):
    status, answer = ask(worker, path)
    assert status == 200, answer
    return answer


def test_both_workers_give_the_same_answers(workers, posts):
    assert all(0 < each.metric("geochirp_records_total") < len(posts) for each in workers)
    place, tag = get(workers[0], "/v1/places")["places"][0], get(workers[0], "/v1/estimates")["cells"][0]["tags"][0]
    paths = ["/v1/estimates", "/v1/communities", "/v1/places?limit=1000", "/v1/map/cells", "/v1/map/places"]
    for path in [*paths, f"/v1/places/{quote(place['id'], safe='')}", f"/v1/tags/{quote(tag['tag'])}"]:
        first, second = (get(worker, path) for worker in workers)
        assert first == second
        assert any(isinstance(value, list) and value for value in first.values()), path


def test_status_counts_the_whole_cluster(workers):
    annotated = sum(each.metric("geochirp_records_total", outcome="annotated") for each in workers)
    assert [(status["annotated"], status["lag"]) for status in (get(each, "/v1/status") for each in workers)] == [
        (annotated, 0)
    ] * 2


def test_places_agree_with_the_annotated_topic(workers, in_window):
    linked = [each for each in in_window if each["poi"]]
    places = get(workers[1], "/v1/places?limit=1000")["places"]
    assert {place["id"]: place["posts"] for place in places} == Counter(each["poi"]["id"] for each in linked)
    assert [place["posts"] for place in places] == sorted((place["posts"] for place in places), reverse=True)

    busiest = get(workers[1], f"/v1/places/{places[0]['id']}")
    there = sorted((each for each in linked if each["poi"]["id"] == busiest["id"]), key=lambda each: each["created_at"])
    assert [(post["id"], post["text"]) for post in busiest["recent_posts"]] == [
        (each["id"], each["text"]) for each in there[::-1][:10]
    ]
    assert busiest["name"] == there[0]["poi"]["name"]
    assert len(busiest["top_words"]) == 10

    west = get(workers[1], f"/v1/places?limit=1000&bbox=-180,-90,{busiest['lon']},90")["places"]
    assert west == [place for place in places if place["lon"] <= busiest["lon"]] != places


def test_estimates_by_point_cell_box_and_tag(workers, in_window):
    worker, tagged = workers[0], [each for each in in_window if each["hashtags"]]
    cells = get(worker, "/v1/estimates")["cells"]
    assert {cell["cell"]: cell["posts"] for cell in cells if cell["posts"]} == Counter(each["cell"] for each in tagged)

    post = tagged[0]
    (estimate,) = get(worker, f"/v1/estimates?lat={post['lat']}&lon={post['lon']}")["cells"]
    assert get(worker, f"/v1/estimates?cell={post['cell']}")["cells"] == [estimate]
    assert {"tags", "distinctive", "rising"} <= estimate.keys()
    (feature,) = get(worker, f"/v1/estimates?cell={post['cell']}&format=geojson&top=1")["features"]
    assert shapely.from_geojson(json.dumps(feature)).contains(shapely.Point(post["lon"], post["lat"]))
    assert feature["properties"]["tags"] == estimate["tags"][:1]

    north = [cell for cell in cells if cell["lat"] >= cells[0]["lat"]]
    found = get(worker, f"/v1/estimates?bbox=-180,{cells[0]['lat']},180,90&limit=3")
    assert found == {"cells": north[:3], "truncated": True}
    assert get(worker, "/v1/estimates?lat=0&lon=0")["cells"] == []

    tag = estimate["tags"][0]["tag"]
    listing = {
        c["cell"] for c in cells if tag in [entry["tag"] for entry in c["tags"] + c["distinctive"] + c["rising"]]
    }
    assert {cell["cell"] for cell in get(worker, "/v1/tags/" + quote("#" + tag.upper()))["cells"]} == listing


def test_annotate_gives_what_the_command_gives(workers, posts, model_dir):
    expected = records(run("annotate", "--model", model_dir, "--top=5", "-", stdin=b"\n".join(posts[:50]).decode()))
    status, answers = ask(workers[0], "/v1/annotate?top=5", b"[%b]" % b",".join(posts[:50]))
    assert (status, [answer for answer in answers if "filtered" not in answer]) == (200, expected)
    assert ask(workers[1], "/v1/annotate?top=5", posts[0]) == (200, answers[0])
    assert any("explanation" in each for each in ask(workers[0], "/v1/annotate?explain=true", b"[%b]" % posts[0])[1])


def test_annotate_accounts_for_every_element(workers, posts):
    body = b'[{"text": "far", "lat": 0.5, "lon": 0.5}, %b, {"text": "x", "lat": 99, "lon": 500}, 7]' % posts[0]
    far, near, wrong, number = ask(workers[0], "/v1/annotate", body)[1]
    assert (far, near["id"]) == ({"filtered": "outside_area"}, json.loads(posts[0])["id"])
    assert (wrong["rejected"], number["rejected"]) == ("bad_coordinates", "not_a_post")


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/annotate", b"", 400, "empty"),
        ("/v1/annotate", b"{", 400, "bad_json"),
        ("/v1/annotate", b"[{}", 400, "not JSON"),
        ("/v1/annotate", b"[" * 100_000, 400, "not JSON"),
        ("/v1/annotate", b"[%b{}]" % (b"{}," * 1000), 413, "1000 posts"),
        ("/v1/annotate", b" " * 5_000_000, 413, "size"),
        ("/v1/annotate?method=nearest&explain=true", b"{}", 400, "only the default method"),
        ("/v1/estimates?lat=45", None, 400, "lat and lon"),
        ("/v1/estimates?lat=nan&lon=5", None, 400, "lat"),
        ("/v1/estimates?cell=837eb5fffffffff", None, 400, "resolution, 8"),
        ("/v1/estimates?bbox=0,50,10,40", None, 400, "south below north"),
        ("/v1/places?bbox=1,2,3", None, 400, "west,south,east,north"),
        ("/v1/places?limit=1000000", None, 400, "limit"),
        ("/v1/places?limt=5", None, 400, "limt"),
        ("/v1/places/node/0", None, 404, "no place"),
        ("/v1/tags/%3Cb%3E", None, 400, "not a hashtag"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_its_cause(workers, path, body, status, cause):
    found, answer = ask(workers[0], path, body)
    assert (found, cause in answer["error"]) == (status, True), answer


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_description(workers, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = [f"--checks={checks}", "--exclude-path=/v1/stream", "--max-examples=20", "--seed=1"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{workers[0].url}/openapi.json", *options]
    done = subprocess.run(
        [*command, "--phases=examples,coverage,fuzzing"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "Tested: 12" in done.stdout) == (0, True), done.stdout + done.stderr


def test_full_answers_fit_the_description_too(workers):
    """schemathesis cannot guess the ids that give them."""
    described = get(workers[0], "/openapi.json")
    place, tag = get(workers[0], "/v1/places")["places"][0], get(workers[0], "/v1/estimates")["cells"][0]["tags"][0]
    for path in ("/v1/places/{id}", "/v1/tags/{tag}"):
        schema = described["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(get(workers[0], path.format(id=place["id"], tag=quote(tag["tag"]))), described | schema)


def test_streams_carry_both_workers_posts_through_their_filters(workers, embedded_broker, in_window):
    """Last, as it adds to the feed."""
    linked = [each for each in in_window if each["poi"] and each["hashtags"]][:40]
    again = [{key: each[key] for key in ("id", "user_id", "created_at", "lat", "lon", "text")} for each in linked]
    first = linked[0]
    wanted = {
        "": linked,
        f"place={first['poi']['id']}": [each for each in linked if each["poi"]["id"] == first["poi"]["id"]],
        f"tag={quote(first['hashtags'][0])}": [each for each in linked if first["hashtags"][0] in each["hashtags"]],
        f"bbox=-180,{first['lat']},180,90": [each for each in linked if each["lat"] >= first["lat"]],
    }
    responses = {}
    for query in wanted:
        connection = http.client.HTTPConnection("127.0.0.1", workers[0].port, timeout=60)
        connection.request("GET", f"/v1/stream?{query}", headers={"Connection": "close"})
        responses[query] = connection.getresponse()
    send(embedded_broker.connection, TOPICS.input, map(json.dumps, again), keys=[post["id"] for post in again])

    for query, response in responses.items():
        with response:
            events = (json.loads(line.removeprefix(b"data: ")) for line in response if line.startswith(b"data: "))
            assert Counter(next(events)["id"] for _ in wanted[query]) == Counter(each["id"] for each in wanted[query])
    wait_until(lambda: workers[0].metric("geochirp_stream_clients") == 0)
