"""The back ends on real models: SmolLM2-135M-Instruct, which downloads once, and tiny translation models."""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
import sentencepiece
import torch
from huggingface_hub import snapshot_download
from tiny import environment
from transformers import (
    M2M100Config,
    M2M100ForConditionalGeneration,
    M2M100Tokenizer,
    MarianConfig,
    MarianMTModel,
    MarianTokenizer,
)

from modeling_mod import InputError
from modeling_mod.generation.generators import Generator
from modeling_mod.generation.requests import Request, Sampling

GREEDY = Sampling(temperature=0, max_new_tokens=16, concurrency=1)
PROMPTS = ["What is the capital of France? Answer in one short sentence.", "Write a long story about a bridge."]
# Written by a model.
SENTENCES = {
    "en": ["The bridge is old.", "We walk home."],
    "fr": ["Le pont est vieux.", "Nous rentrons."],
    "es": ["El puente es viejo.", "Volvemos a casa."],
}


def ask(generator, prompts, sampling=GREEDY, languages=None):
    replies = {}
    requests = [Request("a", generator.name, prompt, 10, languages) for prompt in prompts]
    generator.backend(sampling).complete(requests, replies.__setitem__)
    return [replies[request] for request in requests]


@pytest.fixture(scope="module")
def chat_model():
    return snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.safetensors"])


@pytest.fixture(scope="module")
def batched(chat_model):
    return ask(Generator(chat_model), PROMPTS)


def test_a_local_chat_model_answers_and_tells_a_cut_off_reply(batched):
    assert "Paris" in batched[0].text
    assert [reply.finish for reply in batched] == ["stop", "cut_off"]


def test_a_real_server_gives_one_by_one_what_the_batch_gave(chat_model, batched):
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{(port := free.getsockname()[1])}"
    command = [Path(sys.executable).with_name("transformers"), "serve", chat_model, "--host", "127.0.0.1"]
    command += ["--port", str(port), "--dtype", "float32", "--device", "cpu"]
    with subprocess.Popen(command, env=environment(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_UPDATE_CHECK="1")) as server:
        try:
            while True:
                assert server.poll() is None
                try:
                    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health").close()
                    break
                except OSError:
                    time.sleep(0.2)
            assert ask(Generator(chat_model, f"{url}/v1"), PROMPTS) == batched
        finally:
            server.kill()


def tiny_translator(folder, kind, pairs):
    """It learns the sentences by heart."""
    folder.mkdir()
    lines = [line for own in SENTENCES.values() for line in own]
    with (pieces := folder / "pieces.spm").open("wb") as file:
        options = {"vocab_size": 60, "model_type": "char", "hard_vocab_limit": False, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=file, **options)
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "\u2581", *sorted(set("".join(lines)) - {" "})]
    (vocabulary := folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
    shape = {
        "d_model": 32,
        "max_position_embeddings": 64,
        "dropout": 0,
        "attention_dropout": 0,
        "scale_embedding": True,
    }
    for side in ("encoder", "decoder"):
        shape |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 64, f"{side}_layerdrop": 0.0}
    torch.manual_seed(0)
    if kind == "marian":
        tokenizer = MarianTokenizer(str(pieces), str(pieces), str(vocabulary))
        marks = {"pad_token_id": 1, "eos_token_id": 2, "forced_eos_token_id": 2, "decoder_start_token_id": 1}
        model = MarianMTModel(MarianConfig(vocab_size=len(tokens), **shape, **marks))
    else:
        tokenizer = M2M100Tokenizer(str(vocabulary), str(pieces))
        model = M2M100ForConditionalGeneration(M2M100Config(vocab_size=len(tokens) + 110, **shape))
    examples = []
    for source, target in pairs:
        tokenizer.src_lang, tokenizer.tgt_lang = source, target
        examples += [tokenizer(a, text_target=b) for a, b in zip(SENTENCES[source], SENTENCES[target], strict=True)]
    batch = {
        name: torch.nn.utils.rnn.pad_sequence([torch.tensor(own[name]) for own in examples], True, padding)
        for name, padding in (("input_ids", 1), ("attention_mask", 0), ("labels", -100))
    }
    optimizer = torch.optim.Adam(model.parameters(), 0.005)
    for _ in range(300):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def test_a_model_for_each_pair_translates_sentence_by_sentence(tmp_path):
    tiny_translator(tmp_path / "en-fr", "marian", [("en", "fr")])
    translator = Generator(f"{tmp_path}/{{source}}-{{target}}", is_translator=True)
    text = "We walk home. The bridge is old.\n\nWe walk home."
    (reply,) = ask(translator, [text], Sampling(batch_size=2), ("en", "fr"))
    assert (reply.text, reply.finish) == ("Nous rentrons. Le pont est vieux.\n\nNous rentrons.", "stop")
    assert ask(translator, [text], Sampling(max_new_tokens=5), ("en", "fr"))[0].finish == "cut_off"
    with pytest.raises(InputError, match="not a multilingual"):
        ask(Generator(str(tmp_path / "en-fr"), is_translator=True), [text], Sampling(), ("en", "fr"))


def test_a_multilingual_model_is_told_its_languages(tmp_path):
    tiny_translator(tmp_path / "all", "m2m", pairs := [("en", "fr"), ("en", "es"), ("fr", "en")])
    for source, target in pairs:
        replies = ask(
            Generator(str(tmp_path / "all"), is_translator=True), SENTENCES[source], Sampling(), (source, target)
        )
        assert [reply.text for reply in replies] == SENTENCES[target]
