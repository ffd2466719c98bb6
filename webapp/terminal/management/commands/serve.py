import signal
import socket
import threading
from argparse import ArgumentParser
from contextlib import suppress
from importlib import import_module
from typing import Any

from django.conf import settings

from synth_engine.errors import PolicyscopeError
from webapp.accounts.owner import owner_account, sign_in_path
from webapp.runs.disk import keep_reserve
from webapp.runs.queue import recover_expired
from webapp.server.children import start_template
from webapp.server.front import Front
from webapp.server.listening import make_server
from webapp.server.supervisor import Supervisor
from webapp.server.sweeper import start_sweeping
from webapp.terminal.base import ProductCommand

ENDINGS = (signal.SIGINT, signal.SIGTERM)
EVERY_ADDRESS = ("0.0.0.0", "::")


class Command(ProductCommand):
    help = "Start the web server and a worker, and print a sign-in link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on.")
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port.")
        parser.add_argument(
            "--no-worker", action="store_true", help="Leave runs to separate `worker` processes."
        )

    def handle(self, *args: Any, host: str, port: int, no_worker: bool, **options: Any) -> None:
        listener = listen(host, port)
        address = public_address(host, listener.getsockname()[1])
        link = address + sign_in_path(owner_account())
        # For `signin`.
        with suppress(OSError):
            settings.ADDRESS_FILE.write_text(address)
        closing = threading.Event()
        start_template(["webapp.server.pages", settings.ROOT_URLCONF])
        front = Front()
        interrupt_on_signals(front)
        supervisor = None if no_worker else Supervisor()
        chores = [front.retire_idle, *([supervisor.revive] if supervisor else []), recover_expired]
        sweeper = start_sweeping(closing, *chores, keep_reserve)
        try:
            import_module(settings.ROOT_URLCONF)
            server = make_server(listener, front)
            self.stdout.write(f"Policyscope is running. Sign in within an hour at\n\n  {link}\n")
            self.stdout.write(f"\nData is kept in {settings.DATA_FOLDER}. Ctrl-C stops the server.")
            self.stdout.flush()
            threading.Thread(target=open_broker, daemon=True).start()
            server.run()
        except KeyboardInterrupt:
            pass
        finally:
            closing.set()
            settings.ADDRESS_FILE.unlink(missing_ok=True)
            front.close()
            sweeper.join()
            if supervisor:
                supervisor.stop()


def interrupt_on_signals(front: Front) -> None:
    def interrupt(*_: object) -> None:
        # Winding up is quick, and a second Ctrl-C should not leave it half done.
        for number in ENDINGS:
            signal.signal(number, signal.SIG_IGN)
        # Waitress would first wait for the answers that are being made.
        front.close()
        raise KeyboardInterrupt

    for number in ENDINGS:
        signal.signal(number, interrupt)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise PolicyscopeError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another with --host or --port."
        ) from error


def public_address(host: str, port: int) -> str:
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL
    name = socket.gethostname() if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(name)
    return f"http://{name}:{port}"


def open_broker() -> None:
    """Importing Celery takes a moment, which neither start-up nor the first launch should wait."""
    import_module("webapp.celery").open_broker()
