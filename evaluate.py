"""`roberta-mod evaluate`, as a script."""

import importlib.machinery
import importlib.util
import os
import sys

if __name__ == "__main__":
    from modeling_mod.cli.main import main

    sys.exit(main(["evaluate", *sys.argv[1:]]))
elif __name__ == "evaluate":
    # This file hides Hugging Face's `evaluate` from anything started in its folder. Hand over to the library.
    here = os.path.dirname(os.path.realpath(__file__))
    spec = importlib.machinery.PathFinder.find_spec(__name__, [p for p in sys.path if os.path.realpath(p) != here])
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("No module named 'evaluate'", name=__name__)
    sys.modules[__name__] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[__name__])
