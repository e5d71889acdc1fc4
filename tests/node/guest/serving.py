"""gRPC on a Unix socket, without generated stubs."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc


def unary(request: Any, answer: Callable[[Any], Any]) -> Any:
    return grpc.unary_unary_rpc_method_handler(
        lambda message, _: answer(message).SerializeToString(), request.FromString
    )


@contextmanager
def serving(socket: str, services: dict[str, dict[str, Any]]) -> Iterator[None]:
    """Serves during the block, and after it until SIGTERM."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    handlers = [grpc.method_handlers_generic_handler(*each) for each in services.items()]
    server = grpc.server(ThreadPoolExecutor(4), handlers)
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    try:
        yield
        signal.sigwait([signal.SIGTERM])
    finally:
        server.stop(None).wait()
