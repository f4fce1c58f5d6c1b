"""`python -m modeling_mod` is `roberta-mod`, for launchers that take a module."""

from .cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
