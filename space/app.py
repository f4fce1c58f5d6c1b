"""The roberta-mod page. `roberta-mod push --space` puts the package, and any model of your own, beside this file."""

from pathlib import Path

from modeling_mod import Detector
from modeling_mod.app.server import serve

if __name__ == "__main__":
    own_model = Path(__file__).with_name("model")
    serve(Detector.from_pretrained(own_model if own_model.is_dir() else None))
