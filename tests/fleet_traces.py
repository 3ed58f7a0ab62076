"""Traces with hosts, labels and dates, whose every sample is known; and a relay that fails."""

import http.client
import http.server
import socket
import threading
import urllib.parse

from harness import report
from made_trace import COMPLETE_STACK, USER_MODE, MadeTrace

SECOND = 10**9
# 2026-03-01 12:00:00 UTC
NOON = 1772366400
PERIOD = 10**7


def label_list(labels):
    return b"".join(label.encode() + b"\0" for label in labels)


def dated(host="a", start=0, seconds=60, labels=(), uptime=1000):
    """A trace without events that begins `start` seconds after noon, and its own time then."""
    trace, begin = MadeTrace(), (uptime + start) * SECOND
    facts = {"host": host, "clock.time": begin, "clock.wall": (NOON + start) * SECOND}
    facts.update({"span.start": begin, "span.end": begin + seconds * SECOND})
    for key, value in facts.items():
        trace.add("properties", key=key, value=str(value).encode())
    if labels:
        trace.add("properties", key="labels", value=label_list(labels))
    return trace, begin


def service_trace(path, work, seconds=60, more=None, **facts):
    """`work` gives the samples of each function, or of a unit and a function. They are spread evenly."""
    trace, begin = dated(seconds=seconds, **facts)
    event = trace.event("cpu-clock")
    for number, (key, count) in enumerate(work.items()):
        unit, function = key if isinstance(key, tuple) else (None, key)
        process = trace.define("processes", pid=100 + number)
        labels = label_list([f"unit={unit}"] if unit else [])
        thread = trace.define("threads", process=process, tid=100 + number, comm="app", labels=labels)
        stack = trace.stack(trace.native("main"), trace.native(function, f"lib{len(function)}"))
        row = {"event": event, "thread": thread, "stack": stack, "period": PERIOD}
        for index in range(count):
            time = begin + (2 * index + 1) * seconds * SECOND // (2 * count)
            trace.add("samples", **row, flags=USER_MODE | COMPLETE_STACK, time=time)
    if more:
        more(trace)
    return trace.write(path)


def counts(*arguments, key="symbol", **options):
    """The samples of each value of a sort key."""
    return {row[key]: int(row["samples"]) for row in report("--sort", key, *arguments, **options)}


class Relay(http.server.ThreadingHTTPServer):
    """Passes requests on to a server. `fault`, given a request's SQL, says what goes wrong with it.

    None is nothing; "lost", "cut", "unanswered" and "doubled" are what happens to the request.
    """

    def __init__(self, server, fault=lambda sql: None):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.target, self.fault, self.reply_bytes = server.port, fault, 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.socket.close()

    def handle_error(self, *details):
        """A client or a server that a test has killed."""

    def url(self, database):
        return f"clickhouse://127.0.0.1:{self.server_port}/{database}"


class Forwarder(http.server.BaseHTTPRequestHandler):
    def log_message(self, *details):
        pass

    def forward(self, body, sent):
        connection = http.client.HTTPConnection("127.0.0.1", self.server.target)
        headers = {"Content-Type": self.headers["Content-Type"], "Content-Length": len(body)}
        connection.request("POST", self.path, body[:sent], headers)
        if sent < len(body):
            connection.sock.shutdown(socket.SHUT_WR)
        with connection.getresponse() as reply:
            return reply.status, reply.read()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        parameters = urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query)
        fault = self.server.fault(parameters["query"][0] if "query" in parameters else body.decode())
        for _ in range({"lost": 0, "doubled": 2}.get(fault, 1)):
            status, reply = self.forward(body, len(body) // 2 if fault == "cut" else len(body))
        if fault in (None, "doubled"):
            self.server.reply_bytes += len(reply)
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)
