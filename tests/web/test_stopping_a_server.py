"""Waitress wakes its loop through a pipe. Written to once closed, that may be any other file."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import requests
from waitress.trigger import trigger

from bot import serving
from bot.serving import serve_on_loopback
from tests.helpers.sites import wait_until

wake = trigger._physical_pull


def greet(environ, start_response):
    start_response("200 OK", [("Content-Length", "5")])
    return [b"hello"]


def test_it_stops_cleanly_when_something_else_wakes_its_loop_first(monkeypatch):
    was_closed = []

    def wake_second(pipe):
        wake(pipe)
        time.sleep(0.2)
        was_closed.append(pipe._closed)

    with serve_on_loopback(greet):
        monkeypatch.setattr(trigger, "_physical_pull", wake_second)
    assert was_closed == [False]


def test_a_request_that_outlives_the_stop_finds_the_pipe_open(monkeypatch):
    about_to_wake, stopped, was_closed = threading.Event(), threading.Event(), []

    def wake_late(pipe):
        if threading.current_thread() is threading.main_thread():
            wake(pipe)
        else:
            about_to_wake.set()
            stopped.wait()
            was_closed.append(pipe._closed)

    monkeypatch.setattr(serving, "_DRAIN_SECONDS", 0.1)
    monkeypatch.setattr(trigger, "_physical_pull", wake_late)
    with requests.Session() as visitor, serve_on_loopback(greet) as url:
        visitor.get(url, timeout=30)
        assert about_to_wake.wait(30)
    stopped.set()
    wait_until(lambda: was_closed)
    assert was_closed == [False]


def test_a_request_in_flight_is_answered():
    arrived = threading.Event()

    def greet_slowly(environ, start_response):
        arrived.set()
        time.sleep(0.3)
        return greet(environ, start_response)

    with ThreadPoolExecutor(1) as visitor, serve_on_loopback(greet_slowly) as url:
        reply = visitor.submit(requests.get, url, timeout=30)
        assert arrived.wait(30)
    assert reply.result().text == "hello"


def test_it_closes_its_port_its_connections_and_its_pipe(monkeypatch):
    pipes = set()
    monkeypatch.setattr(trigger, "_physical_pull", lambda pipe: (pipes.add(pipe), wake(pipe)))
    with socket.socket() as idle:
        with serve_on_loopback(greet) as url:
            address = ("127.0.0.1", urlsplit(url).port)
            idle.settimeout(30)
            idle.connect(address)
            assert requests.get(url, timeout=30).ok
        assert idle.recv(1) == b""
    (pipe,) = pipes
    assert pipe._closed
    with serve_on_loopback(greet, address[1]) as again:
        assert again == url
