"""Real crawls whose servers are killed, emptied, or not there."""

import shutil
import signal

import pytest

from nlcrawl.errors import UsageError
from nlcrawl.run.reader import open_run
from tests.fleet.servers import Mongod, RedisServer
from tests.fleet.workers import PAGES, assert_whole, crawl_of, slow_pages, wait_for_pages
from tests.harness.crawler import wait_until
from tests.harness.servers import free_port

SECRET = "s3cr3t-pa55word"


@pytest.fixture
def own_mongod(tmp_path):
    server = Mongod(tmp_path / "mongod")
    yield server
    server.remove()


def wait_for_log(worker, text):
    log = worker.folder / "scrapy.log"
    wait_until(lambda: log.exists() and text in log.read_text())


def assert_no_secret(result):
    assert SECRET not in result.stdout + result.stderr
    for file in result.folder.rglob("*"):
        assert file.is_dir() or SECRET.encode() not in file.read_bytes(), file


def test_workers_outlast_a_kill_of_each_server(fleet, serve, redis, own_mongod):
    site = serve(slow_pages(PAGES))
    values = crawl_of(site, MONGO_URI=own_mongod.uri())
    workers = [fleet.start(number, **values) for number in range(2)]
    for worker in workers:
        wait_for_log(worker, "Spider opened")
    for part, name, server in [(1, "Redis", redis), (2, "MongoDB", own_mongod)]:
        wait_for_pages(site, PAGES * part // 3)
        server.kill()
        wait_until(lambda line=f"{name} at 127.0.0.1:{server.port} does not": logged(workers, line))
        server.start()
    results = [worker.wait(timeout=PAGES) for worker in workers]
    for result in results:
        assert_whole(result, site)
    said = "".join(result.stderr for result in results)
    assert said.count("does not answer: waiting") == said.count("is back.") >= 2


def logged(workers, text):
    return any(text in (worker.folder / "scrapy.log").read_text() for worker in workers)


def test_redis_that_comes_back_empty_is_no_success(fleet, serve, redis):
    site = serve(slow_pages(300))
    worker = fleet.start("a", **crawl_of(site, CONCURRENT_REQUESTS=2))
    wait_for_pages(site, 20)
    redis.kill()
    redis.wipe()
    redis.start()
    result = worker.wait(1)
    assert "has lost the run crawl" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr and "Finished" not in result.stdout
    assert not (result.folder / "summary.json").exists()
    assert "has lost the run crawl" in fleet.start("b", **crawl_of(site)).wait(1).error


def test_redis_that_comes_back_older_costs_only_fetches(fleet, serve, redis, tmp_path):
    site = serve(slow_pages(120))
    worker = fleet.start("a", **crawl_of(site, CONCURRENT_REQUESTS=4))
    wait_for_pages(site, 20)
    shutil.copytree(redis.folder, tmp_path / "older")
    wait_for_pages(site, len(site.hits) + 25)
    redis.kill()
    shutil.copytree(tmp_path / "older", redis.folder, dirs_exist_ok=True)
    redis.start()
    result = worker.wait()
    assert "has lost its latest writes" in result.stderr
    assert_whole(result, site)


def test_a_worker_that_waits_for_redis_can_be_stopped(fleet, serve, redis):
    site = serve(slow_pages(300))
    worker = fleet.start("a", **crawl_of(site, CONCURRENT_REQUESTS=2))
    wait_for_pages(site, 10)
    redis.kill()
    wait_for_log(worker, "does not answer")
    worker.process.send_signal(signal.SIGINT)
    assert "Traceback" not in worker.wait(1).stderr


def test_one_machine_on_mongodb_resumes_after_an_outage_and_a_kill(crawl, serve, own_mongod):
    site = serve(slow_pages(200))
    values = crawl_of(site, max_pages=150, MONGO_URI=own_mongod.uri(), SERVER_PATIENCE=0)
    job = crawl.start("traversal", **values)
    wait_for_pages(site, 30)
    own_mongod.kill()
    assert "check MONGO_URI" in job.wait(1).stderr.splitlines()[-1]
    own_mongod.start()
    job = crawl.start("traversal", **values)
    wait_for_pages(site, len(site.hits) + 30)
    job.kill()
    result = crawl("traversal", **values)
    assert len(result.urls) == len(set(result.urls)) == 150

    with pytest.raises(UsageError, match="set MONGO_URI"):
        open_run(result.folder, {})
    with open_run(result.folder, {"MONGO_URI": own_mongod.uri()}) as reader:
        assert [reader.document(record.url).title for record in reader.records()] == [
            url.removeprefix(site.origin) for url in result.urls
        ]
    elsewhere = values | {"MONGO_URI": own_mongod.uri("other")}
    assert "does not hold all" in crawl("traversal", status=1, **elsewhere).error


@pytest.mark.parametrize(
    ("uri", "status", "words"),
    [
        ("mongodb://me:{secret}@127.0.0.1:{closed}/", 1, "does not answer: check MONGO_URI"),
        ("mongodb://me:{secret}@127.0.0.1:{open}/", 1, "password in MONGO_URI"),
        ("mongodb://me:{secret}@:@127.0.0.1:{closed}/", 2, "MONGO_URI is not valid"),
    ],
)
def test_a_bad_mongo_uri_is_one_line_without_its_password(crawl, serve, mongod, uri, status, words):
    uri = uri.format(secret=SECRET, closed=free_port(), open=mongod.port)
    result = crawl("traversal", seeds=serve({}).url(), MONGO_URI=uri, status=status)
    assert words in result.error
    assert_no_secret(result)


def test_the_password_of_redis_is_used_and_never_shown(fleet, serve, tmp_path):
    site, server = serve(slow_pages(3)), RedisServer(tmp_path / "locked", password=SECRET)
    url = server.url.replace("//", f"//:{SECRET}@")
    try:
        wrong = fleet.start("a", **crawl_of(site, REDIS_URL=url.replace("@", "x@"))).wait(1)
        right = fleet.start("a", **crawl_of(site, REDIS_URL=url, LOG_LEVEL="DEBUG")).wait()
    finally:
        server.kill()
    down = fleet.start("a", **crawl_of(site, REDIS_URL=url)).wait(1)
    assert "password in REDIS_URL" in wrong.error
    assert "does not answer: check REDIS_URL" in down.error
    assert_whole(right, site)
    for result in (wrong, right, down):
        assert_no_secret(result)
