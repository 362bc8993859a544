"""A real client, with a test's own code run around the calls of the port."""

from streamnb.consumers.kafka import ports


class Crash(BaseException):
    """Stands for the death of the process: nothing in the daemon catches it."""


def crash(*arguments):
    raise Crash


def connecting_with(**hooks):
    """A client factory. `NAME=hook` makes the port's method NAME call `hook(real_method, *arguments)`."""

    class Hooked:
        def __init__(self, real):
            self.real = real

        def __getattr__(self, name):
            method = getattr(self.real, name)
            if name in ("source", "sink"):
                return lambda *arguments: Hooked(method(*arguments))
            return (
                (lambda *arguments, **named: hooks[name](method, *arguments, **named)) if name in hooks else method
            )

    return lambda *arguments: Hooked(ports.connect(*arguments))
