"""JSON lines to and from the kernel. Either side may call the other while it is itself answering a call."""

from __future__ import annotations

import collections
import itertools
import json
import os
import queue
import threading
from typing import Any

from pyspark.errors import exception_for

Message = dict[str, Any]

MAX_MESSAGE_BYTES = 256 << 20


class Task:
    """A call from the kernel that is being answered."""

    def __init__(self, message: Message) -> None:
        self.id: int = message["id"]
        self.call: str = message["call"]
        self.args: Message = message["args"]
        self.thread = threading.main_thread()
        self.cancelled = False
        # What the kernel has said of this task, which holds until Python next calls it. Each saves a round trip.
        self.known: Message = (self.args or {}).get("known", {})


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        for descriptor in (incoming, outgoing):
            os.set_inheritable(descriptor, False)
        self.incoming = os.fdopen(incoming, "rb")
        self.main_task: Task | None = None
        # Handles whose objects have died. They ride on the next message, since a finalizer must not take a lock.
        self.released: collections.deque[int] = collections.deque()
        self.local = threading.local()
        self.pid = os.getpid()
        self._outgoing = outgoing
        self._lines: queue.Queue[bytes] = queue.Queue(maxsize=64)
        self._ids = itertools.count(1)
        self._waiting: dict[int, queue.SimpleQueue[Message]] = {}
        # One thread writes, so that an interrupt cannot leave half a message in the pipe.
        threading.Thread(target=self._write, daemon=True).start()

    @property
    def task(self) -> Task | None:
        """The task of this thread. Threads that the user starts belong to the running cell."""
        return getattr(self.local, "task", None) or self.main_task

    def send(self, message: Message) -> None:
        if os.getpid() != self.pid:
            raise RuntimeError("Spark cannot be used from a forked process.")
        while self.released:
            message.setdefault("released", []).append(self.released.popleft())
        line = json.dumps(message, separators=(",", ":")).encode() + b"\n"
        if len(line) > MAX_MESSAGE_BYTES:
            raise exception_for("LIMIT_EXCEEDED", "The data is over the limit of 256 MiB that Python can pass to Tarn.")
        self._lines.put(line)

    def _write(self) -> None:
        with os.fdopen(self._outgoing, "wb") as pipe:
            try:
                while True:
                    pipe.write(self._lines.get())
                    pipe.flush()
            except BrokenPipeError:
                os._exit(1)

    def ask(self, call: str, args: Message) -> Any:
        task, number = self.task, next(self._ids)
        answer = self._waiting[number] = queue.SimpleQueue()
        try:
            self.send({"id": number, "task": task.id if task else 0, "call": call, "args": args})
            reply = answer.get()
        finally:
            del self._waiting[number]
            if task:
                task.known = {}
        if task and task.cancelled and call != "print":
            raise KeyboardInterrupt
        if error := reply.get("error"):
            raise exception_for(error.get("condition", ""), error["message"], error["origin"])
        return reply.get("result")

    def deliver(self, reply: Message) -> None:
        if answer := self._waiting.get(reply["reply"]):
            answer.put(reply)


_channel: Channel | None = None


def open_channel() -> Channel:
    global _channel
    _channel = Channel(incoming=3, outgoing=4)
    return _channel


def channel() -> Channel:
    if _channel is None:
        raise RuntimeError("Tarn's pyspark works only inside Tarn. Run the file with `tarn python` or `tarn run`.")
    return _channel


def current_task() -> Task | None:
    return _channel.task if _channel else None


def ask_context() -> Any:
    """The catalog, schema and configuration in force."""
    task = channel().task
    context = task and task.known.get("context") or ask("context")
    if task:
        task.known["context"] = context
    return context


def ask(call: str, **args: Any) -> Any:
    """Calls the kernel and waits for its answer."""
    return channel().ask(call, args)
