"""The `roberta-mod` command: the only code that prints or exits."""
