"""Starts the command. Most of a small job's time goes on imports, so they are made cheap first."""

import gc
import importlib.util
import sys

from robustreg.core.drafts import abandon_on_signals

UNUSED = ("numpy.f2py", "numpy.testing")  # scipy imports them with every other name in numpy


def main() -> None:
    abandon_on_signals()
    gc.set_threshold(500_000)  # imports make many objects and no garbage
    for name in UNUSED:
        if (spec := importlib.util.find_spec(name)) and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
            setattr(sys.modules["numpy"], name.partition(".")[2], sys.modules[name])
    from robustreg import cli

    cli.main()


if __name__ == "__main__":
    main()
