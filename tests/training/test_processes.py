"""Training in real processes: killed, resumed, launched and doubled."""

import subprocess
import sys
import time

import pytest
import torch
import yaml
from safetensors.torch import load_file
from tiny import ROOT, environment, run_python
from torch.testing import assert_close

from modeling_mod import InputError
from modeling_mod.cli.main import main
from modeling_mod.runtimes.hardware import fastest_float
from modeling_mod.training.run import train
from modeling_mod.training.state import STATE_FILE, State


def write_recipe(settings, path):
    path.write_text(yaml.safe_dump(settings.model_dump()))
    return str(path)


def kill_within(stage, recipe, folder):
    process = subprocess.Popen([sys.executable, "train.py", "--recipe", recipe], cwd=ROOT, env=environment())
    try:
        while process.poll() is None:
            if (folder / STATE_FILE).exists():
                progress = State.load(folder).progress
                if progress.stage == stage and progress.step >= 6:
                    return
            time.sleep(0.02)
        pytest.fail("The run ended before it could be killed.")
    finally:
        process.kill()
        process.wait()


def test_a_run_killed_in_each_stage_resumes_to_the_weights_of_an_unbroken_one(make_settings, tmp_path):
    values = {"max_steps": None, "save_every": 3, "patience": 99, "model.hidden_dropout_prob": 0.1}
    values |= {f"{stage}.steps": 30 for stage in ("warmup", "experts", "joint")}
    unbroken = train(make_settings(**values, output=str(tmp_path / "unbroken")))
    recipe = write_recipe(make_settings(**values), tmp_path / "recipe.yaml")
    for stage in range(3):
        kill_within(stage, recipe, tmp_path / "out")
    with pytest.raises(InputError, match="another unfinished run: seed was 0 and is now 1"):
        train(make_settings(**values | {"seed": 1}))
    assert State.load(tmp_path / "out").progress.stage == 2
    assert_close(train(make_settings(**values)).state_dict(), unbroken.state_dict(), atol=0, rtol=0)
    assert (tmp_path / "out/training.json").read_text() == (tmp_path / "unbroken/training.json").read_text()


EACH_RANK = """
import os, sys
from safetensors.torch import save_file
from modeling_mod.training.loop import TrainingLoop
from modeling_mod.training.run import train
from modeling_mod.training.settings import load_settings
from modeling_mod.training.state import trained_weights

finish = TrainingLoop._finish
def record(loop, stage):
    assert loop.accelerator.num_processes == 2
    save_file(trained_weights(loop.model), f"{sys.argv[2]}/{stage.name}{os.environ['RANK']}.safetensors")
    finish(loop, stage)
TrainingLoop._finish = record
train(load_settings(sys.argv[1], {}))
"""


@pytest.mark.parametrize("kind", ["lora", "full"])
def test_two_processes_end_each_stage_with_equal_weights_and_match_one(make_settings, tmp_path, kind):
    values = {"model.expert_kind": kind, "model.num_experts_per_text": 1, "max_steps": None, "load_balance": 0}
    values |= {"optimizer": "normalized", "learning_rate": 0.05, "validations": 1}
    # Where "auto" is fp32, it also shows that choosing a precision leaves the processes together.
    values |= {"precision": fastest_float(torch.device("cpu")).replace("fp32", "auto").replace("bf16", "fp32")}
    values |= {f"{stage}.steps": 4 for stage in ("warmup", "experts", "joint")}
    recipe = write_recipe(make_settings(**values, batch_size=2), tmp_path / "recipe.yaml")
    (tmp_path / "each_rank.py").write_text(EACH_RANK)
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend", "c10d"]
    launcher += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    run_python(*launcher, tmp_path / "each_rank.py", recipe, tmp_path, ACCELERATE_USE_CPU="true")
    heads = []
    for stage in ("warmup", "experts", "joint"):
        first, second = (load_file(tmp_path / f"{stage}{rank}.safetensors") for rank in (0, 1))
        assert_close(first, second, atol=0, rtol=0)
        heads.append(first["heads.0.weight"])
    assert not torch.equal(heads[0], heads[1])
    assert not torch.equal(heads[1], heads[2])
    alone = train(make_settings(**values, batch_size=4, output=str(tmp_path / "alone"))).state_dict()
    together = load_file(tmp_path / "out/model.safetensors")
    assert_close(together, {key: alone[key] for key in together}, atol=1e-4, rtol=1e-3)


def test_accelerate_launch_and_the_command_train_the_same_model(base, corpus, tmp_path):
    flags = ["--data", corpus, "--base-model", base, "--max-steps", "2", "--set", "model.lora_rank=3"]
    flags += ["--no-audit", "--precision", "fp32", "--output"]
    run_python("-m", "accelerate.commands.launch", "--num_processes", "1", "train.py", *flags, tmp_path / "launched")
    assert main(["train", *flags, str(tmp_path / "command")]) == 0
    launched, command = (load_file(tmp_path / name / "model.safetensors") for name in ("launched", "command"))
    assert_close(launched, command, atol=0, rtol=0)
    assert {len(tensor) for key, tensor in command.items() if "lora_A" in key} == {3}


def test_bf16_training_moves_the_adapters_and_keeps_them_in_fp32(base, corpus, tmp_path):
    flags = ["--data", corpus, "--base-model", base, "--max-steps", "2", "--precision", "bf16", "--no-audit"]
    assert main(["train", *flags, "--output", str(tmp_path)]) == 0
    weights = load_file(tmp_path / "model.safetensors")
    assert {tensor.dtype for tensor in weights.values()} == {torch.float32}
    assert all(
        tensor.isfinite().all() and tensor.any()
        for key, tensor in weights.items()
        if "shared" in key and "lora_B" in key
    )
