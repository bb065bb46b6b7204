"""nginx on loopback, set up as the manual says, with a certificate of its own."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.helpers.programs import missing
from tests.helpers.sites import ROOT, wait_until

MANUAL = ROOT / "docs" / "getting-started.md"
_CERTIFICATES = "/etc/letsencrypt/live/duplicates.example.org"
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def example(language):
    """The one block of code in that language, in the manual's section on signing in."""
    section = MANUAL.read_text(encoding="utf-8").partition("\n## Signing in\n")[2]
    section = section.partition("\n## ")[0]
    (block,) = re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
    return block


def free_ports(count):
    listening = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in listening]
    for one in listening:
        one.close()
    return ports


@contextmanager
def listening(command, port, **options):
    def is_ready():
        assert process.poll() is None, f"{command[0]} has ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(is_ready)
            yield
        finally:
            process.terminate()


def https_proxy(folder, port, pages_port):
    if not (program := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        missing("nginx")
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem"
    subprocess.run([*certify.split(), "-subj", "/CN=127.0.0.1"], cwd=folder, check=True)
    server = example("nginx")
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8470": f"127.0.0.1:{pages_port}",
        _CERTIFICATES: str(folder),
    }.items():
        assert theirs in server
        server = server.replace(theirs, ours)
    paths = "".join(f"{name}_temp_path {name};" for name in _TEMPORARY)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
        f"http {{ access_log off; {paths}\n{server}}}"
    )
    return listening([program, "-e", "stderr", "-p", folder, "-c", "nginx.conf"], port)
