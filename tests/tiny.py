"""Tiny real models and a made-up corpus. A model wrote these word lists; no text here is a person's."""

import csv
import os
import random
import subprocess
import sys
from pathlib import Path

import torch

from modeling_mod import RobertaMoDForSequenceClassification

ROOT = Path(__file__).parent.parent
LABELS = ["human", "generated", "paraphrased", "translated"]
COMMON = "the of and with that which they were would have been there about after this from their when".split()
CLASS_WORDS = {
    "human": "honestly yesterday neighbour muddy grumbled kettle laughing shouted".split(),
    "generated": "furthermore tapestry delve crucial landscape vibrant fostering realm".split(),
    "paraphrased": "stated regarding additionally noted purchased numerous assist residing".split(),
    "translated": "moreover thereof aforementioned realize informations situation concerning actual".split(),
}
DOMAIN_WORDS = {"news": "minister council election report".split(), "story": "dragon forest castle night".split()}


def make_text(label, words=40, domain="news", seed=0):
    pick = random.Random(f"{label}{domain}{seed}")
    pools = [COMMON, COMMON, CLASS_WORDS[label], DOMAIN_WORDS[domain]]
    return " ".join(pick.choice(pick.choice(pools)) for _ in range(words)).capitalize() + "."


def make_rows(documents=60):
    return [
        {"text": make_text(label, 30 + n % 25, domain, n), "label": label, "domain": domain, "group": f"d{n}"}
        for n in range(documents)
        for domain in [list(DOMAIN_WORDS)[n % 2]]
        for label in LABELS
    ]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def make_mixture(base, seed=0, **settings):
    """A mixture whose experts, gate and standardisation all differ from their first values."""
    torch.manual_seed(seed)
    settings = {"num_experts": 3, "num_shared_layers": 1, "lora_rank": 2, "lora_alpha": 3.0} | settings
    model = RobertaMoDForSequenceClassification.from_base(base, **settings)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.add_(0.2 * torch.randn_like(parameter))
        for name, buffer in model.named_buffers():
            if name.endswith(("center", "scale")):
                buffer.add_(0.3 * torch.rand_like(buffer))
    return model


def random_batch(model, rows=12, seed=0):
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.randint(2, 14, (rows, 1), generator=generator)
    mask = torch.arange(int(lengths.max())) < lengths
    ids = torch.randint(5, model.config.vocab_size, mask.shape, generator=generator)
    return {"input_ids": ids.masked_fill(~mask, model.config.pad_token_id), "attention_mask": mask.long()}


def environment(**variables):
    return os.environ | {"OMP_NUM_THREADS": "1"} | variables


def run_python(*arguments, cwd=ROOT, stdin=None, **variables):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment(**variables), input=stdin, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()
