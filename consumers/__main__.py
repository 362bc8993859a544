"""`python -m streamnb.consumers` is the `streamnb` command."""

from .cli import main

main()
