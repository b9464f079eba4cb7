"""The command that starts the dashboard."""

import socket
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from threading import Thread
from typing import Annotated

import typer

from gazelens.errors import GazelensError
from gazelens.features.demo.params import start_demo
from gazelens.jobs.workers.supervisor import Supervisor
from gazelens.store.accounts.users import has_accounts
from gazelens.ui.terminal import open_store


def serve(
    host: Annotated[
        str, typer.Option(help="An address; beyond loopback, sign-in is required.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    no_demo: Annotated[bool, typer.Option("--no-demo", help="Do not load the demo.")] = False,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Do not open a browser.")
    ] = False,
) -> None:
    """Start the dashboard and, unless there is a broker, its worker."""
    import uvicorn  # the other commands start faster without the web stack

    from gazelens.jobs.workers.broker import Dispatcher
    from gazelens.web.app import create_app
    from gazelens.web.guard import is_loopback

    store, listener = open_store(), _listen(host, port)
    job_service = Dispatcher(store) if store.settings.broker_url else Supervisor(store)
    with store.read() as session:
        locked_out = not is_loopback(host) and not has_accounts(session)
    url_host = f"[{host}]" if ":" in host else host  # IPv6
    address = f"http://{url_host}:{listener.getsockname()[1]}/"
    if not no_demo:
        with store.write() as session:
            start_demo(session)

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        job_service.start()
        print(
            f"Gazelens is at {address} (data in {store.settings.home}). Ctrl-C stops it.",
            flush=True,
        )
        if locked_out:
            print("Nobody can sign in yet: run `gazelens user add NAME --role admin`.", flush=True)
        if not no_browser:
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        yield
        job_service.stop()

    config = uvicorn.Config(
        create_app(store, lifespan, sign_in=not is_loopback(host)),
        log_config=None,
        timeout_graceful_shutdown=3,
        server_header=False,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise GazelensError(
            f"Cannot listen on port {port} of {host} ({error.strerror}). If Gazelens is running "
            "already, choose another port with --port."
        ) from error
