"""The layout of docs/deploying.md on loopback, with the files in deploy/ and TLS to every server that memgov calls."""

import json
import os
import pwd
import re
import secrets
import shutil
import signal
import ssl
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg

from memgov.cli.services import programs
from memgov.cli.services.children import Child, stop
from tests.system.api import Api
from tests.system.server import Server, eventually, free_port

ROOT = Path(__file__).parents[2]
PACKAGES = {"nginx": "nginx-light", "pgbouncer": "pgbouncer", "aiosmtpd": "python3-aiosmtpd", "openssl": "openssl"}
PARTS = ("web 1", "web 2", "worker 1", "worker 2", "beat 1", "beat 2")
SMALL_DISK = "1500m"
NGINX = """daemon off; pid nginx.pid; events {}
http { client_body_temp_path nginx; proxy_temp_path nginx; fastcgi_temp_path nginx; uwsgi_temp_path nginx;
       scgi_temp_path nginx; access_log off; include site.conf; }
"""


def program(name):
    return shutil.which(name, path=f"/usr/sbin:/usr/bin:{os.environ['PATH']}")


def what_is_missing():
    missing = [package for name, package in PACKAGES.items() if not program(name)]
    return missing and f"Install these first: apt-get install {' '.join(missing)}"


def descendants(pid):
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                yield child
                yield from descendants(child)


class Layout(Server):
    """Its commands run as an operator's would, and its clients go through the proxy."""

    def __init__(self, folder, **environment):
        self.ports = {name: free_port() for name in ("database", "pooler", "broker", "mail", "web 1", "web 2")}
        self.password, self.disk, self.parts = secrets.token_hex(8), folder / "disk", {}
        self.started, self.held = {}, set()  # when each part last started; those that must stay down
        super().__init__(folder, **environment)
        self.url, authority = f"https://localhost:{self.port}", folder / "tls.crt"
        for name in ("DATABASE_OWNER_URL", "PYTHONDONTWRITEBYTECODE"):
            self.environment.pop(name, None)
        self.environment |= {
            "DATABASE_URL": f"{self.database_url('memgov_app', 'pooler')}?sslmode=verify-full&sslrootcert={authority}",
            "MEMGOV_PREPARED_STATEMENTS": "off",
            "CELERY_BROKER_URL": f"rediss://:{self.password}@localhost:{self.ports['broker']}/0",
            "EMAIL_URL": f"smtp+tls://localhost:{self.ports['mail']}",
            "SSL_CERT_FILE": str(folder / "trusted.crt"),
            "MEMGOV_URL": self.url,
            "MEMGOV_SECRET_KEY": secrets.token_urlsafe(48),
            "MEMGOV_SIGNING_KEY": secrets.token_urlsafe(48),
            "MEMGOV_LEDGER": str(self.disk / "ledger.jsonl"),
            "MEMGOV_METRICS_TOKEN": self.password,
        }

    def database_url(self, role="memgov_owner", through="database", name="memgov"):
        return f"postgresql://{role}:{self.password}@localhost:{self.ports[through]}/{name}"

    def sql(self, role="memgov_owner", name="memgov"):
        return psycopg.connect(self.database_url(role, name=name), autocommit=True, connect_timeout=5)

    def apply(self, **fleet):
        (self.folder / "fleet.yaml").write_text(json.dumps(fleet))
        self.output("apply", "fleet.yaml")

    def client(self, token, **options):
        return Api(self.port, token, tls=self.tls, **options)

    def is_healthy(self):
        with suppress(OSError):
            return self.client("").send("GET", "/healthz")[0] == 200
        return False

    def metric(self, name, tenant):
        text = self.client(self.password).send("GET", "/metrics")[2].decode()
        return float(re.search(rf'memgov_{name}{{tenant="{tenant}"}} (.+)', text)[1])

    def log_of(self, name):
        return (self.folder / f"{name}.log").read_text()

    def mail(self):
        return [each.read_bytes() for each in (self.folder / "mail" / "new").iterdir()]

    def kill(self, name):
        """Kills a part and whatever it has started, as the loss of its machine would."""
        pid = self.parts[name].process.pid
        for each in [pid, *descendants(pid)]:
            with suppress(ProcessLookupError):
                os.kill(each, signal.SIGKILL)

    def is_serving(self, name):
        """Says whether a part has finished starting, so that a kill would meet it at work."""
        process = self.parts[name].process
        if not self.parts[name].is_running:
            return False
        with suppress(OSError, psycopg.OperationalError):
            if name == "database":
                self.sql("postgres", "postgres").close()
                return True
            held = {each.readlink().name for each in Path(f"/proc/{process.pid}/fd").iterdir()}
            table = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
            ends = {int(end[-4:], 16) for row in table if f"socket:[{row[9]}]" in held for end in row[1:3]}
            if name in self.ports:
                return self.ports[name] in ends and not self._is_checking(name)
            return {self.ports["broker"], self.ports["broker" if name.startswith("beat") else "pooler"]} <= ends
        return False

    def _is_checking(self, name):
        """`memgov web` tries its port before it becomes the server."""
        return name in PARTS and b"uvicorn" not in Path(f"/proc/{self.parts[name].process.pid}/cmdline").read_bytes()

    def _add(self, stack, name, *command, stop_signal=signal.SIGTERM, **options):
        log = stack.enter_context((self.folder / f"{name}.log").open("a"))
        options = {"stdout": log, "stderr": log, "cwd": self.folder} | options
        part = Child(name, list(map(str, command)), stop_signal, stop_signal, options=options)
        stack.callback(stop, part)
        part.start()
        self.parts[name], self.started[name] = part, time.monotonic()

    def _configure(self, name, target, changes):
        text = (ROOT / "deploy" / name).read_text().replace("/etc/memgov", str(self.folder))
        for example, ours in changes.items():
            assert example in text
            text = text.replace(example, ours)
        (self.folder / target).write_text(text)

    def _write_files(self):
        key, certificate, ports = self.folder / "tls.key", self.folder / "tls.crt", self.ports
        request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
        request += ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
        subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
        self.tls, usual = ssl.create_default_context(cafile=certificate), ssl.get_default_verify_paths().cafile
        (self.folder / "trusted.crt").write_text(certificate.read_text() + (Path(usual).read_text() if usual else ""))
        (self.folder / "password").write_text(self.password)
        (self.folder / "userlist.txt").write_text(f'"memgov_app" "{self.password}"\n')
        (self.folder / "nginx.conf").write_text(NGINX)
        webs = {f"10.0.0.1{number}:8000": f"127.0.0.1:{ports[f'web {number}']}" for number in (1, 2)}
        self._configure("nginx.conf", "site.conf", webs | {"listen 443": f"listen 127.0.0.1:{self.port}"})
        addresses = {"10.0.0.21 port=5432": f"127.0.0.1 port={ports['database']}", "10.0.0.22": "127.0.0.1"}
        self._configure("pgbouncer.ini", "pgbouncer.ini", addresses | {"= 6432": f"= {ports['pooler']}"})

    def _start_database(self, stack, account):
        binaries, data = programs.postgres_folder(None), self.disk / "postgres"
        flags = ["-E", "UTF8", "--locale=C.UTF-8", "-U", "postgres", "-A", "scram-sha-256", "--pwfile=password", "-N"]
        subprocess.run([binaries / "initdb", *flags, data], check=True, capture_output=True, cwd=self.folder, **account)
        settings = {"port": self.ports["database"], "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        settings |= {"log_min_error_statement": "panic", "log_error_verbosity": "terse", "jit": "off"}
        settings |= {"max_wal_size": "128MB"}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        self._add(stack, "database", binaries / "postgres", "-D", data, *flags, stop_signal=signal.SIGINT, **account)
        eventually(lambda: self.is_serving("database"))
        documented = re.search(r"```sql\n(.*?)```", (ROOT / "docs/deploying.md").read_text(), re.DOTALL)[1]
        psql = [binaries / "psql", "-v", "ON_ERROR_STOP=1", self.database_url("postgres", name="postgres")]
        subprocess.run(psql, input=documented.replace("…", self.password).encode(), check=True, capture_output=True)

    def _start_servers(self, stack):
        account = {}
        if os.geteuid() == 0:  # PostgreSQL and PgBouncer refuse to run as root
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for each in (self.folder, *self.folder.iterdir()):
                os.chown(each, nobody.pw_uid, nobody.pw_gid)
        self._start_database(stack, account)
        self._add(stack, "pooler", program("pgbouncer"), "pgbouncer.ini", **account)
        flags = f"--port 0 --bind 127.0.0.1 --tls-port {self.ports['broker']} --requirepass {self.password}".split()
        flags += ["--tls-cert-file", "tls.crt", "--tls-key-file", "tls.key", "--tls-auth-clients", "no", "--save", ""]
        self._add(stack, "broker", programs.valkey_server(), *flags, **account)
        flags = f"-n -l 127.0.0.1:{self.ports['mail']} --tlscert tls.crt --tlskey tls.key".split()
        self._add(stack, "mail", program("aiosmtpd"), *flags, "-c", "aiosmtpd.handlers.Mailbox", "mail", **account)
        self._add(stack, "proxy", program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr", **account)
        eventually(lambda: all(map(self.is_serving, ("pooler", "broker", "mail"))))

    def _start_memgov(self, stack):
        migrated = self.run("migrate", DATABASE_OWNER_URL=self.database_url())
        assert migrated.returncode == 0, migrated.stderr
        for name in PARTS:
            port = ["--port", self.ports[name]] if name in self.ports else []
            environment = self.environment | {"MEMGOV_HOME": str(self.folder / name)}
            self._add(stack, name, *self.program, name.split()[0], *port, env=environment)
        eventually(lambda: all(map(self.is_serving, PARTS)) and self.is_healthy(), 300)

    def _supervise(self, stack):
        """Starts again whatever has stopped, as systemd would."""
        done = threading.Event()

        def watch():
            while not done.wait(0.2):
                for name, part in self.parts.items():
                    if not part.is_running and name not in self.held:
                        part.start()
                        self.started[name] = time.monotonic()
            stop(*(self.parts[name] for name in PARTS))  # a child ends with the thread that started it

        (watcher := threading.Thread(target=watch)).start()
        stack.callback(watcher.join)
        stack.callback(done.set)


@contextmanager
def production(*, small_disk=False, **environment):
    """With `small_disk`, the database and the ledger are on a small file system, if this user may mount one."""
    assert not what_is_missing(), what_is_missing()
    with tempfile.TemporaryDirectory(prefix="memgov-production-") as folder, ExitStack() as stack:
        layout = Layout(Path(folder), **environment)
        layout.disk.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={SMALL_DISK}", "memgov", layout.disk]
        if small_disk and subprocess.run(mount, capture_output=True).returncode == 0:
            stack.callback(subprocess.run, ["umount", "--lazy", layout.disk])
        layout._write_files()
        layout._start_servers(stack)
        layout._start_memgov(stack)
        layout._supervise(stack)
        yield layout
