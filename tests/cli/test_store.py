"""pmrec push, the agent and the readers of a store, against real ClickHouse servers.

With PMREC_CHDB, the tests of the SQL also run on a current ClickHouse: see docs/testing.md.
"""

import itertools
import os
import re
import shutil
import signal
import threading
import time
from pathlib import Path

import pytest

import clickhouse
import perf_data
from background import Process, Recorder
from fleet_traces import NOON, PERIOD, Relay, counts, dated, service_trace
from harness import CLOCK, PMREC, SOURCE, need_feature, need_program, parse_csv, pmrec
from harness import pmrec_json, report, run, wait_until, warning_kinds, workload
from made_trace import KERNEL
from test_tui import Terminal

FIXTURES = SOURCE / "tests" / "fixtures"
WORK = {("web.service", "serve"): 60, ("db.service", "query"): 120}
SAMPLES = {"serve": 60, "query": 120}
DATABASES = (f"test{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Two shards. The first also serves as a single server, and the second gets killed."""
    need_feature("curl")
    need_program("openssl")
    if not clickhouse.PROGRAM:
        pytest.skip("clickhouse-server is not installed")
    first, second = (clickhouse.Server(tmp_path_factory.mktemp("server")) for _ in range(2))
    first.shards = second.shards = [first, second]
    first.offer_tls()
    with first, second:
        yield first, second


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    with clickhouse.Embedded(tmp_path_factory.mktemp("chdb"), os.environ["PMREC_CHDB"]) as server:
        yield server


class Store:
    def __init__(self, *servers):
        self.servers, self.server, self.database = servers, servers[0], next(DATABASES)
        self.url = self.server.url(self.database)
        for server in servers if len(servers) > 1 else []:
            pmrec("push", "--cluster", clickhouse.CLUSTER, server.url(self.database))

    def push(self, *arguments, **options):
        return pmrec("push", self.url, *arguments, **options).stderr

    def count(self, table):
        return self.server.number(f"SELECT count() FROM {self.database}.{table}")


@pytest.fixture
def single(servers):
    return Store(servers[0])


@pytest.fixture
def sharded(servers):
    return Store(*servers)


@pytest.fixture(params=["single", "sharded"] + ["current"] * ("PMREC_CHDB" in os.environ))
def store(request):
    found = request.getfixturevalue(request.param)
    return Store(found) if request.param == "current" else found


def table(*arguments):
    return sorted(tuple(row.items()) for row in report(*arguments))


def folded(*arguments):
    return sorted(pmrec("export", "--format", "folded", *arguments).stdout.splitlines())


@pytest.fixture(scope="module")
def recorded(perf_events, tmp_path_factory):
    """Real traces of two hosts at two rates, one of them rotated and with waits."""
    folder = tmp_path_factory.mktemp("recorded")
    program = shutil.copy(workload("checksum.c"), folder / "checksum")
    pmrec("record", *CLOCK, "-g", "-N", "--label", "host=a", "-o", folder / "a.pmr", program)
    rotating = ["--switch-output=150ms", "--off-cpu", "-F", 1499, "--label", "host=b", "-N"]
    steps = [workload("phases.c"), "early=60", "sleep=350", "late=40"]
    pmrec("record", *CLOCK, *rotating, "-o", folder / "b.pmr", *steps)
    return folder


def test_a_report_equals_that_of_the_merged_traces(store, recorded):
    store.push(recorded)
    views = [[], ["--children"], ["--sort", "host,pid,comm,state"], ["--sort", "origin,via"]]
    views += [["--inline", "--sort", "symbol,srcline"], ["--comm", "phases", "-S", "early"]]
    for view in views:
        assert table(*view, store.url) == table(*view, recorded) != []
    assert folded("-e", "cpu-clock", store.url) == folded("-e", "cpu-clock", recorded)
    assert warning_kinds(store.url) == warning_kinds(recorded)


def test_python_the_heap_regions_groups_and_packed_lines_come_back(store):
    for name, keys in [
        ("v1.1/python.pmr", "dso,symbol,srcline"),
        ("v1.1/heap.pmr", "origin"),
        ("v1/regions.pmr", "region,symbol"),
        ("v1/rich.pmr", "comm,symbol"),
        ("v1/packed.pmr", "symbol,srcline"),
    ]:
        store.push("--label", f"fixture={name}", FIXTURES / name)
        view = ["--children", "--inline", "--sort", keys]
        assert table(*view, "--label", f"fixture={name}", store.url) == table(*view, FIXTURES / name)


def test_lines_outlive_the_binary_and_come_from_any_host_that_had_it(store, recorded):
    view = ["--inline", "--sort", "symbol,srcline", "--dso", "checksum"]
    expected = table(*view, recorded / "a.pmr")
    program = recorded / "checksum"
    shutil.move(program, "moved")
    try:
        store.push("--label", "host=bare", recorded / "a.pmr")
        assert table(*view, store.url) != expected
        shutil.copy("moved", program)
        store.push("--label", "host=builder", recorded / "a.pmr")
        program.unlink()
        assert table(*view, "--label", "host=bare", store.url) == expected
    finally:
        shutil.move("moved", program)


def kernel_trace(path, host, text):
    """The kernel starts at `text`, and a JIT has a function of the host's name at one address."""
    trace, begin = dated(host=host)
    event = trace.event("cpu-clock")
    identity = b"\x01\x14" + b"k" * 20
    kernel = trace.add("modules", kind=KERNEL, path="k_text", name="[kernel]", identity=identity)
    trace.add("mappings", module=kernel, start=text, size=1 << 24, offset=text)
    jit = trace.add("modules", serial=1, path="//anon", name="[JIT] tid 1")
    for module, address, name in (kernel, text + 0x100, "schedule"), (jit, 0x7000, f"on_{host}"):
        trace.add("symbols", module=module, offset=address, size=16, name=name)
        stack = trace.stack(trace.add("frames", module=module, offset=address + 4))
        trace.add("samples", event=event, thread=trace.thread("app"), stack=stack, time=begin, period=1)
    return trace.write(path)


def test_hosts_share_a_kernel_wherever_it_lies_but_no_jit_addresses(store):
    store.push(kernel_trace("a.pmr", "a", 0xFFFFFFFF81000000), kernel_trace("b.pmr", "b", 0xFFFFFFFF9A000000))
    assert counts(store.url) == {"schedule": 2, "on_a": 1, "on_b": 1}
    assert store.count("stacks") == store.count("frames") == 3


def test_filters_keys_diff_and_info(store):
    service_trace("a1.pmr", WORK, labels=["version=1"])
    slower = {("web.service", "serve"): 1200, ("db.service", "query"): 360}
    for host in "ab":
        service_trace(f"{host}2.pmr", slower, seconds=180, start=60, host=host, uptime=ord(host) * 1000)
    store.push("a1.pmr")
    store.push("--label", "version=2", "a2.pmr", "b2.pmr")
    assert counts(store.url, key="label:version") == {"1": 180, "2": 3120}
    assert counts(store.url, "--label", "version=2", "--label", "unit=db.service") == {"query": 720}
    assert counts(store.url, "--label", "host=b", "--label", "host=c", key="host") == {"b": 1560}
    minute = ["--since", NOON + 120, "--until", NOON + 180]
    assert counts(store.url, *minute) == counts(".", *minute) == {"serve": 800, "query": 240}
    assert "sums of about a minute" in pmrec("report", "--since", NOON + 200, store.url).stdout
    steps = counts(store.url, "--time-quantum", "2m", key="time")
    assert steps == {f"{NOON}.000000": 1220, f"{NOON + 120}.000000": 2080}
    assert "no trace matches --label version=3" in pmrec("report", "--label", "version=3", store.url).stdout

    sides = ["--before", "version=1", "--after", "version=2", store.url]
    rows = {row["symbol"]: row for row in parse_csv(pmrec("diff", "--format=csv", *sides).stdout)}
    assert (rows["serve"]["verdict"], rows["query"]["verdict"]) == ("slower", "noise")
    assert int(rows["query"]["before_period"]) == int(rows["query"]["after_period"]) == 7200 * PERIOD

    info = pmrec_json("info", store.url)
    assert (info["traces"], info["hosts"], info["recorded_ns"]) == (3, 2, 420 * 10**9)
    assert (info["start"], info["end"]) == ("2026-03-01 12:00:00 UTC", "2026-03-01 12:04:00 UTC")
    assert info["events"] == [{"name": "cpu-clock", "samples": 3300, "period": 3300 * PERIOD}]
    labels = {it["key"]: [value["value"] for value in it["values"]] for it in info["labels"]}
    assert labels == {"host": ["a", "b"], "unit": ["db.service", "web.service"], "version": ["2", "1"]}
    assert "version=2, in 1 trace" in pmrec("info", "--label", "host=b", store.url).stdout


def test_labels_and_names_stay_text(store):
    odd = "x'); DROP TABLE {db}.traces; -- \\' `\"\t\n%_&query=é"
    service_trace("trace.pmr", {odd: 5, (odd, "other"): 2}, host=odd)
    store.push("--label", f"k'\\{{db}}={odd}", "trace.pmr")
    chosen = ["--label", f"k'\\{{db}}={odd}", "--label", f"host={odd}"]
    assert counts(store.url, *chosen) == counts("trace.pmr")
    assert counts(store.url, "--label", f"unit={odd}") == {"other": 2}
    assert list(counts(store.url, key="label:k'\\{db}")) == list(counts("trace.pmr", key="host"))
    assert "already" in store.push("trace.pmr")


def test_a_trace_counts_once(store):
    shutil.copy(FIXTURES / "v1/flat.pmr", "trace.pmr")
    store.push("trace.pmr", "trace.pmr")
    pmrec("pack", "-o", "packed.pmr")
    assert "packed.pmr is in the store already" in store.push("packed.pmr")
    assert "already with other labels" in store.push("--label", "team=x", "trace.pmr")
    assert counts(store.url) == counts("trace.pmr")


def test_two_pushes_at_once_count_once(store):
    service_trace("trace.pmr", WORK)
    store.push(service_trace("other.pmr", {"idle": 1}, host="b"))
    meeting = threading.Barrier(2, timeout=clickhouse.PATIENCE_SECONDS)

    def meet_before_committing(sql):
        if re.match(r"INSERT INTO \S+traces", sql):
            meeting.wait()

    with Relay(store.server, meet_before_committing) as relay:
        command = PMREC, "push", relay.url(store.database), "trace.pmr"
        with Process(*command) as first, Process(*command) as second:
            first.finish(), second.finish()
    assert store.count("traces") == 3
    assert counts(store.url) == {**SAMPLES, "idle": 1}


def test_losses_and_warnings_travel(store):
    def add_faults(trace):
        trace.add("tallies", kind=0, event=1, amount=20)
        trace.add("notices", kind=1, text="the moon was full")

    service_trace("a.pmr", WORK, more=add_faults)
    Path("b.pmr").write_bytes(Path(service_trace("b.pmr", WORK, host="b")).read_bytes()[:-10])
    assert "b.pmr is incomplete" in store.push("a.pmr", "b.pmr")
    text = " ".join(pmrec("report", store.url).stdout.split())
    assert "20 samples (5.26%) lost" in text and "1 of 2 traces came incomplete" in text
    assert "the moon was full that is in 1 of 2 traces, as on a" in text
    assert "20 samples (5.26%) lost" in pmrec("report", "--label=unit=db.service", store.url).stdout
    assert warning_kinds("--label", "host=b", store.url) == {"incomplete"}
    pmrec("info", "--verify", store.url, status=1)


def test_only_the_retention_drops_data(store):
    days_ago = [int(time.time()) - NOON - days * 86400 for days in (100, 0)]
    store.push(service_trace("old.pmr", {"old": 5}, start=days_ago[0], uptime=10**9))
    store.push(service_trace("new.pmr", {"newer": 7}, start=days_ago[1], uptime=10**9))
    assert counts(store.url) == {"old": 5, "newer": 7}
    store.push("--retention", "30", status=2)
    for server in store.servers * 2:
        pmrec("push", "--retention", "30d", server.url(store.database))
    assert counts(store.url) == {"newer": 7}
    assert [store.count(it) for it in ("traces", "samples", "stacks", "frames")] == [1, 1, 1, 2]


def test_the_guides_sql_runs(store):
    store.push(service_trace("trace.pmr", WORK, labels=["service=api", "version=1"]))
    guide = (SOURCE / "docs" / "fleet.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", guide, re.S)
    answers = [store.server.query(it.replace("pmrec.", f"{store.database}.")) for it in queries]
    assert len(answers) >= 3 and all(answers)
    assert "query\t120\nserve\t60\n" in answers


def test_both_shards_take_traces_and_either_answers(sharded, servers):
    sharded.push(*(service_trace(f"{host}.pmr", WORK, host=host) for host in "abcdefgh"))
    for server in servers:
        assert server.number(f"SELECT count() FROM {sharded.database}.traces_local")
        assert table("--sort", "host,symbol", server.url(sharded.database)) == table("--sort", "host,symbol", ".")


def test_the_store_does_the_sums(single):
    sizes = []
    for hosts in "a", "bcdef":
        single.push(*(service_trace(f"{it}.pmr", WORK, host=it, seconds=600) for it in hosts))
        with Relay(single.server) as relay:
            folded(relay.url(single.database))
            sizes.append(relay.reply_bytes)
    assert sizes[0] == sizes[1]


def test_views_of_single_samples_say_so(single):
    single.push(service_trace("trace.pmr", WORK))
    for view in [
        ["script"], ["report", "--threads"], ["report", "--waits"], ["report", "--latency"],
        ["report", "--sort", "tid"], ["report", "--cpu", "0"], ["export", "-o", "x.json"],
    ]:  # fmt: skip
        assert "needs single samples" in pmrec(*view, single.url, status=1).stderr
    pmrec("report", single.url, "trace.pmr", status=2)
    single.push(FIXTURES / "v1.1/wakers.pmr")
    pmrec("diff", "-o", "page.html", "--before=host=a", "--after=unit=db.service", single.url)
    assert "costs are for an hour on one host" in Path("page.html").read_text()
    pmrec("export", "-o", "page.html", single.url)
    assert "serve" in Path("page.html").read_text()
    pmrec("export", "-o", "profile.pb.gz", single.url)


@pytest.mark.parametrize("fault", ["lost", "cut", "unanswered", "doubled"])
def test_a_push_can_fail_at_any_request(single, fault):
    """Each push gets one request further, and has functions of its own to send."""
    single.push(service_trace("first.pmr", {"first": 1}))
    for step in itertools.count():
        work = {f"f{step}": 30, f"second{step}": 60}
        service_trace("trace.pmr", work, seconds=180, host=f"h{step}")
        inserts = itertools.count()
        with Relay(single.server, lambda sql: fault if "INSERT" in sql and next(inserts) == step else None) as relay:
            result = pmrec("push", relay.url(single.database), "trace.pmr", status=None)
        chosen = [single.url, "--label", f"host=h{step}"]
        assert counts(*chosen) in ([work, {}] if result.returncode else [work])
        single.push("trace.pmr")
        assert counts(*chosen) == work
        assert pmrec_json("info", *chosen)["events"][0]["samples"] == 90
        if next(inserts) <= step:
            break
    assert step >= 4


def test_a_killed_server_and_a_missing_shard_lose_nothing(sharded, servers):
    first, second = servers
    sharded.push(service_trace("a.pmr", WORK))
    service_trace("b.pmr", WORK, host="b")
    with Relay(second, lambda sql: second.kill() if re.match(r"INSERT INTO \S+traces", sql) else None) as relay:
        failure = pmrec("push", relay.url(sharded.database), "b.pmr", status=1).stderr
    try:
        assert "1 trace from b.pmr on may not be stored" in failure
        for command in ["push", "b.pmr"], ["report"], ["info"]:
            url = first.url(sharded.database, clickhouse.CARELESS)
            result = pmrec(command[0], url, *command[1:], status=1)
            assert "a shard of the cluster is missing" in result.stderr and not result.stdout
    finally:
        second.start()
    assert counts(sharded.url) == SAMPLES
    sharded.push("a.pmr", "b.pmr")
    assert counts(sharded.url, key="host") == {"a": 180, "b": 180}
    assert "Limit for rows" in pmrec("report", first.url(sharded.database, clickhouse.CARELESS), status=1).stderr


def test_with_zookeeper_one_command_serves_the_cluster(servers, tmp_path):
    need_program("java")
    if not clickhouse.ZooKeeper.JAR.exists():
        pytest.skip("zookeeper is not installed")
    first, second = (clickhouse.Server(tmp_path / name) for name in "ab")
    first.shards = second.shards = [first, second]
    with clickhouse.ZooKeeper(tmp_path / "keeper") as keeper:
        keeper.serve(first), keeper.serve(second)
        with first, second:
            traces = [service_trace(f"{host}.pmr", WORK, host=host) for host in "abcdefgh"]
            assert "only this server" not in pmrec("push", "--cluster=fleet", first.url("both"), *traces).stderr
            assert counts(second.url("both")) == counts(".")
            pmrec("push", "--retention=1d", second.url("both"))
            assert first.number("SELECT count() FROM both.samples") == 0


def test_a_shard_without_tables_is_named(servers):
    url = servers[0].url(next(DATABASES))
    assert "only this server has the tables" in pmrec("push", "--cluster", "fleet", url).stderr
    assert "a shard lacks its tables" in pmrec("push", url, service_trace("a.pmr", WORK), status=1).stderr
    assert "knows no cluster called other" in pmrec("push", "--cluster=other", url + "x", status=1).stderr


@pytest.mark.parametrize("lost", ["samples", "stacks", "frames"])
def test_rows_that_the_server_has_lost_are_warned_of(single, lost):
    single.push(service_trace("trace.pmr", WORK))
    single.server.query(f"TRUNCATE TABLE {single.database}.{lost}")
    assert "the store lacks" in pmrec("report", single.url).stdout


def test_another_schema_and_no_store_are_refused(single):
    assert "has no store called" in pmrec("report", single.url, status=1).stderr
    single.push(service_trace("trace.pmr", WORK))
    view = f"{single.database}.pmrec_schema"
    single.server.query(f"DROP TABLE {view}")
    single.server.query(f"CREATE VIEW {view} AS SELECT 2 AS version, '' AS cluster FROM system.one")
    assert "install a newer pmrec" in single.push("trace.pmr", status=1)


def test_a_bad_trace_keeps_no_other_out(single):
    Path("bad.pmr").write_text("rubbish")
    perf_data.write_pipe(perf_data.comm("app", 100), perf_data.sample(0x1000, pid=100, time=5, period=1))
    assert "bad.pmr" in single.push("bad.pmr", "perf.data", service_trace("a.pmr", WORK), status=3)
    assert sum(counts(single.url, "--until", "1d").values()) == 180
    assert sum(counts(single.url, "--since", "1h").values()) == 1


def test_passwords(single):
    service_trace("trace.pmr", WORK)
    url = single.server.url(single.database, clickhouse.WRITER)
    wrong = pmrec("push", url, "trace.pmr", env={"PMREC_STORE_PASSWORD": "hunter2"}, status=1)
    assert "PMREC_STORE_PASSWORD" in wrong.stderr and "hunter2" not in wrong.stderr
    Path("password").write_bytes(b"\xef\xbb\xbf" + clickhouse.PASSWORD.encode() + b"\r\n")
    pmrec("push", url, "trace.pmr", env={"PMREC_STORE_PASSWORD_FILE": "password"})
    assert counts(url, env={"PMREC_STORE_PASSWORD": clickhouse.PASSWORD}) == SAMPLES
    assert counts(single.server.url(single.database, clickhouse.READER), "--label", "host=a") == SAMPLES
    exposed = url.replace("@", ":hunter2@")
    for command in ["push"], ["report", "trace.pmr"], ["report"], ["pack"], ["annotate"], ["record", "--push"]:
        result = pmrec(*command, exposed, status=None)
        assert result.returncode and "hunter2" not in result.stderr + result.stdout


def test_certificates_are_verified(single):
    server = single.server
    url = f"clickhouses://localhost:{server.tls_port}/{single.database}"
    trusted = {"env": {"SSL_CERT_FILE": server.folder / "certificate.pem"}}
    assert "SSL_CERT_FILE" in pmrec("push", url, service_trace("a.pmr", WORK), status=1).stderr
    assert "certificate" in pmrec("info", url.replace("localhost", "127.0.0.1"), **trusted, status=1).stderr
    pmrec("push", url, "a.pmr", **trusted)
    assert counts(url, **trusted) == SAMPLES


def test_libcurl_is_loaded_only_for_a_store():
    need_feature("curl")
    assert "libcurl" not in run("readelf", "-d", PMREC).stdout


def waiting_traces():
    return sorted(Path("trace.pmr.spool").glob("trace.pmr." + "[0-9]" * 16))


def written_samples(messages):
    return sum(int(it.replace(",", "")) for it in re.findall(r"wrote \S+ ([\d,]+) sample", messages))


def test_one_recording_is_pushed_and_kept(single, perf_events, phases):
    url = single.server.url(single.database, clickhouse.WRITER)
    secret = {"PMREC_STORE_PASSWORD": clickhouse.PASSWORD}
    pmrec("record", *CLOCK, "--push", url, phases, "early=50", env=secret)
    assert counts(single.url) == counts("trace.pmr")
    assert "sesame" not in pmrec("info", "--verbose").stdout


def test_the_agent_pushes_each_trace_at_a_low_rate(single, perf_events, phases):
    options = [*CLOCK, "-g", "--switch-output=300ms", "--push", single.url, "--label", "service=api"]
    messages = pmrec("record", *options, phases, "early=700").stderr
    assert 8 <= written_samples(messages) <= 30
    assert counts(single.url, key="label:service") == {"api": written_samples(messages)}
    assert "[none]" not in counts(single.url, key="label:cgroup")
    assert not list(Path("trace.pmr.spool").iterdir())


def test_the_agent_outlasts_a_hanging_store_and_its_own_death(single, perf_events, phases):
    hangs, released = threading.Event(), threading.Event()

    def hang_before_committing(sql):
        if re.match(r"INSERT INTO \S+traces", sql):
            hangs.set()
            released.wait(clickhouse.PATIENCE_SECONDS)
            return "lost"

    options = [*CLOCK, "-F", 499, "--switch-output=100ms", "--flush-interval=20", "--push"]
    with Relay(single.server, hang_before_committing) as relay:
        with Process(PMREC, "record", *options, relay.url(single.database), phases, "early=300", "wait"):
            assert hangs.wait(clickhouse.PATIENCE_SECONDS)
            later = len(waiting_traces()) + 3
            wait_until(lambda: len(waiting_traces()) >= later, "traces while the store hangs")
            assert "another pmrec records" in pmrec("record", *options, single.url, "true", status=125).stderr
        released.set()
    assert not counts(single.url)
    left = counts("trace.pmr.spool", "--comm", "phases")
    assert "to push in trace.pmr.spool" in pmrec("record", *options, single.url, "true").stderr
    assert counts(single.url, "--comm", "phases") == left != {}


def test_the_agent_tries_again_and_announces_what_it_drops(single, perf_events, phases):
    is_down, has_failed = True, threading.Event()
    with Relay(single.server, lambda sql: (has_failed.set() or "lost") if is_down else None) as relay:
        options = [*CLOCK, "--switch-output", "--switch-max-files=3", "--push", relay.url(single.database)]
        with Recorder(*options, phases, "wait") as agent:
            for _ in range(6):
                agent.tell("snapshot")
            wait_until(lambda: len(waiting_traces()) == 3, "the oldest to be dropped")
            assert has_failed.wait(clickhouse.PATIENCE_SECONDS)
            is_down = False
            wait_until(lambda: not waiting_traces(), "another try")
            messages = agent.finish()
    assert messages.count("dropped the oldest trace") == 3 and "dropped 3 traces in all" in messages
    assert "trying again in" in messages and "the store takes traces again" in messages
    assert single.count("traces") == 4


def test_the_agent_keeps_to_its_size_and_to_its_traces_with_a_wrong_password(single, perf_events, phases):
    url = single.server.url(single.database, clickhouse.WRITER)
    with Recorder(*CLOCK, "--switch-output", "--spool-size=1", "--push", url, phases, "wait") as agent:
        agent.tell("snapshot")
        assert "still being recorded" in single.push("trace.pmr.spool/trace.pmr")
        agent.send_signal(signal.SIGTERM)
        # The end of its input would end the command too.
        agent.wait(clickhouse.PATIENCE_SECONDS)
        messages = agent.finish(128 + signal.SIGTERM)
    assert "PMREC_STORE_PASSWORD" in messages and "could not be pushed" in messages
    assert len(waiting_traces()) + messages.count("dropped the oldest") == 2


def test_no_trace_holds_up_the_agents_others(single, perf_events):
    """One is rubbish, and the store takes none of another's."""
    Path("trace.pmr.spool").mkdir()
    Path("trace.pmr.spool/trace.pmr.2026030100000000").write_text("rubbish")
    for stamp, host in enumerate(["cursed", "fine"], 2026030100000001):
        service_trace(f"trace.pmr.spool/trace.pmr.{stamp}", WORK, host=host)
    with Relay(single.server, lambda sql: "lost" if "cursed" in sql else None) as relay:
        with Recorder(*CLOCK, "--switch-output", "--push", relay.url(single.database), "cat") as agent:
            wait_until(lambda: len(waiting_traces()) == 1, "all but one to be pushed")
            assert "dropped trace.pmr.spool/trace.pmr.2026030100000000" in agent.finish()
    assert counts(single.url, "--until=2026-03-02", key="host") == {"fine": 180}


def test_the_browser_reads_a_store(single):
    need_feature("ncurses")
    single.push(service_trace("trace.pmr", WORK))
    terminal = Terminal()
    terminal.start("report", "--tui", "--label", "unit=db.service", single.url)
    try:
        terminal.see(r"100\.0.*query", absent="serve")
    finally:
        terminal.tmux("kill-server")


def test_the_unit_is_valid_and_its_command_runs(single, perf_events):
    unit = (SOURCE / "docs" / "examples" / "pmrec-agent.service.in").read_text()
    Path("pmrec-agent.service").write_text(unit.replace("@BINDIR@", str(PMREC.parent)))
    assert not run(need_program("systemd-analyze"), "verify", "--man=no", "./pmrec-agent.service").stderr
    words = re.search(r"^ExecStart=\S+ (.*)", unit, re.M)[1].split()
    values = {"${PMREC_STORE}": [single.url], "$PMREC_OPTIONS": ["true"], "-a": []}
    pmrec(*(it for word in words for it in values.get(word, [word])))
    assert single.count("traces") == 1
