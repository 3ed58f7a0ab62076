"""Starts Debian's clickhouse-server on loopback, for the tests and the benchmark.

    with Server(folder) as server:
        pmrec("push", server.url("profiles"), "trace.pmr")
        server.query("SELECT count() FROM profiles.traces")
"""

import os
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path

PROGRAM = shutil.which("clickhouse-server", path=f"{os.environ['PATH']}:/usr/sbin")
PATIENCE_SECONDS = 120
CLUSTER = "fleet"
# Besides "default", which has no password.
WRITER, READER, CARELESS = "writer", "reader", "careless"
PASSWORD = "s3cret: 'open' sesame"

CONFIGURATION = """<yandex>
<logger><level>error</level><log>{folder}/log</log></logger>
<listen_host>127.0.0.1</listen_host>
<http_port>{http_port}</http_port><tcp_port>{tcp_port}</tcp_port>
<path>{folder}/data/</path>
<users_config>users.xml</users_config>
<timezone>Asia/Tokyo</timezone>
<mark_cache_size>100000000</mark_cache_size>
<remote_servers><{cluster}>{shards}</{cluster}></remote_servers>
{more}
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
TLS = """<https_port>{port}</https_port><openSSL><server>
<certificateFile>{folder}/certificate.pem</certificateFile>
<privateKeyFile>{folder}/key.pem</privateKeyFile>
<dhParamsFile>{folder}/dh.pem</dhParamsFile>
<verificationMode>none</verificationMode>
</server></openSSL>"""
USER = """<{0}><password>{1}</password><profile>{2}</profile><quota>default</quota>
<networks><ip>127.0.0.1</ip></networks></{0}>"""
# A loaded machine can take longer than the 50 ms that a server gives another to answer.
PATIENT = "<connect_timeout_with_failover_ms>10000</connect_timeout_with_failover_ms>"
USERS = f"""<yandex><quotas><default/></quotas>
<profiles>
<default>{PATIENT}<background_pool_size>2</background_pool_size></default>
<reading>{PATIENT}<readonly>1</readonly></reading>
<lossy>{PATIENT}<skip_unavailable_shards>1</skip_unavailable_shards>
<max_rows_to_group_by>1</max_rows_to_group_by><group_by_overflow_mode>any</group_by_overflow_mode>
</lossy>
</profiles>
<users>{USER.format("default", "", "default")}{USER.format(WRITER, PASSWORD, "default")}
{USER.format(READER, "", "reading")}{USER.format(CARELESS, "", "lossy")}</users>
</yandex>"""


def reserve_port() -> socket.socket:
    """While the socket is open no other program is given its port, and yet a server can take it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def post(port: int, sql: str) -> str:
    address = f"http://127.0.0.1:{port}/"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(address, sql.encode(), PATIENCE_SECONDS) as reply:
            return str(reply.read().decode(errors="backslashreplace"))
    except urllib.error.HTTPError as refusal:
        raise AssertionError(f"{sql}: {refusal.read().decode()}") from None


class Server:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.holders = [reserve_port() for _ in range(3)]
        self.port, self.tcp_port, self.tls_port = (it.getsockname()[1] for it in self.holders)
        self.process: subprocess.Popen[bytes] | None = None
        self.more = ""
        self.shards: Sequence[Server] = [self]
        folder.mkdir(exist_ok=True)

    def offer_tls(self) -> Path:
        """Returns the file of its certificate, which is for "localhost"."""
        for command in [
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
            " -addext subjectAltName=DNS:localhost -keyout key.pem -out certificate.pem",
            "genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048 -out dh.pem",
        ]:
            subprocess.run(["openssl", *command.split()], cwd=self.folder, capture_output=True, check=True)
        self.more += TLS.format(port=self.tls_port, folder=self.folder)
        return self.folder / "certificate.pem"

    def prepare(self) -> list[str]:
        """Returns the command that runs it."""
        shards = "".join(SHARD.format(shard.tcp_port) for shard in self.shards)
        (self.folder / "users.xml").write_text(USERS)
        (self.folder / "config.xml").write_text(
            CONFIGURATION.format(
                folder=self.folder,
                http_port=self.port,
                tcp_port=self.tcp_port,
                cluster=CLUSTER,
                shards=shards,
                more=self.more,
            )
        )
        assert PROGRAM
        return [PROGRAM, f"--config-file={self.folder}/config.xml"]

    def start(self) -> None:
        command = self.prepare()
        with open(self.folder / "output", "wb") as output:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                logs = [self.folder / "output", self.folder / "log"]
                raise AssertionError("".join(it.read_text() for it in logs if it.exists()))
            time.sleep(0.05)

    def answers(self) -> bool:
        try:
            return self.query("SELECT 1") == "1\n"
        except OSError:
            return False

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None

    def __enter__(self) -> "Server":
        self.start()
        return self

    def __exit__(self, *details: object) -> None:
        self.kill()
        for holder in self.holders:
            holder.close()

    def url(self, database: str, user: str = "") -> str:
        return f"clickhouse://{user and user + '@'}127.0.0.1:{self.port}/{database}"

    def query(self, sql: str) -> str:
        return post(self.port, sql)

    def number(self, sql: str) -> int:
        return int(self.query(sql) or 0)


class Embedded(Server):
    """The ClickHouse of npm's package chdb, which is installed in `prefix`."""

    def __init__(self, folder: Path, prefix: str) -> None:
        super().__init__(folder)
        self.package = Path(prefix).resolve() / "node_modules" / "chdb"

    def prepare(self) -> list[str]:
        return ["node", str(Path(__file__).with_name("chdb_server.cjs")), str(self.package), str(self.port)]


class ZooKeeper(Server):
    """What lets the servers of a cluster pass statements on."""

    JAR = Path("/usr/share/java/zookeeper.jar")

    def prepare(self) -> list[str]:
        settings = f"clientPort={self.port}\nclientPortAddress=127.0.0.1\ndataDir={self.folder}\n"
        (self.folder / "zoo.cfg").write_text(settings + "admin.enableServer=false\nforceSync=no\n")
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        return ["java", "-XX:TieredStopAtLevel=1", "-Xmx64m", "-cp", str(self.JAR), main, "zoo.cfg"]

    def answers(self) -> bool:
        try:
            with socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS) as connection:
                connection.sendall(b"srvr")
                return b"version" in connection.recv(1000)
        except OSError:
            return False

    def serve(self, server: Server) -> None:
        server.more += f"""<zookeeper><node><host>127.0.0.1</host><port>{self.port}</port></node></zookeeper>
            <distributed_ddl><path>/ddl</path></distributed_ddl>"""
