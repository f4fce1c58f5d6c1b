"""An article's four versions: what to ask for, and the rows that the replies make."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..data.labels import HUMAN
from ..data.sentences import split_sentences
from .articles import Article
from .cleaning import clean, from_second_paragraph, shorten, without_reasoning
from .generators import Generator
from .requests import Reply, Request
from .screening import is_english, reply_fault, text_fault, translation_fault, version_fault

LANGUAGES = {"zh": "Chinese", "es": "Spanish", "ru": "Russian", "fr": "French"}
COLUMNS = ("id", "text", "label", "domain", "source", "generator", "operation", "language", "attack", "group", "title")

_NAMES = LANGUAGES | {"en": "English"}
_OPENING_WORDS = 10
# Of a long article, only this many characters for each word kept are cleaned.
_CHARACTERS_A_WORD = 40

Row = dict[str, str | None]
Replies = Callable[[Request], Reply | None]


def draw(purpose: str, name: str) -> float:
    """A number in [0, 1) that depends on nothing else, so that adding articles changes no other's lot."""
    return int.from_bytes(hashlib.sha256(f"{purpose} {name}".encode()).digest()[:6]) / 2**48


@dataclass(frozen=True)
class Plan:
    """Each article falls to one of `generators` and one of `languages`. `source` and `domain` fill those columns."""

    generators: Sequence[Generator]
    prompts: Mapping[str, str]
    source: str
    domain: str | None = None
    translator: Generator | None = None
    languages: Sequence[str] = tuple(LANGUAGES)
    max_words: int = 400
    skip_first_paragraph: bool = False

    def prepare(self, article: Article) -> tuple[str | None, Article]:
        """Its id, and the article as its versions are made from it; or no id, and the reason as its `error`."""
        if article.error:
            return None, replace(article, text=article.error, error="unusable")
        title, text = clean(article.text[: max(_CHARACTERS_A_WORD * self.max_words, 10_000)])
        text = shorten(text, self.max_words)
        if fault := text_fault(self._as_row(text)):
            return None, replace(article, text=text, error=fault)
        id_ = hashlib.sha256(text.encode()).hexdigest()[:16]
        return id_, replace(article, text=text, title=" ".join(article.title.split()) or title)

    def group(self, id_: str, article: Article) -> str:
        return article.group or f"{self.source}/{id_}"

    def requests(self, id_: str, article: Article) -> dict[str, Request]:
        """By label. For a translation, the way out."""
        generator, words = self._pick("generator", id_, self.generators).name, len(article.text.split())
        size = {"sentences": len(split_sentences(article.text)), "words": words}
        start = "generate" if article.title else "generate_untitled"
        prompts = {
            "generated": self.prompts[start].format(title=article.title, opening=_opening(article), **size),
            "paraphrased": self.prompts["paraphrase"].format(text=article.text, **size),
        }
        requests = {label: Request(id_, generator, prompt, words) for label, prompt in prompts.items()}
        languages = ("en", self._pick("language", id_, self.languages))
        return requests | {"translated": self._translation(requests["generated"], article.text, languages)}

    def way_back(self, out: Request, reply: Reply, article: Article) -> Request | str:
        """Made of the reply alone; or the reason why there is none."""
        assert out.languages is not None
        language, paragraphs = out.languages[1], without_reasoning(reply.text).split("\n\n")
        # An English remark, or the original repeated beside the translation, must not travel back.
        text = "\n\n".join(own for own in paragraphs if not is_english(own))
        fault = reply_fault(reply, article.text) or translation_fault(text, language)
        return fault or self._translation(out, text, (language, "en"))

    def rows(self, id_: str, article: Article, replies: Replies) -> Iterator[Row]:
        """A row that was set aside has a `reason`, and the reply as it came."""
        common = dict.fromkeys(COLUMNS) | {"domain": self.domain or article.domain or None, "source": self.source}
        common |= {"group": self.group(id_, article), "title": article.title or None}
        human = {"label": HUMAN, "generator": HUMAN, "operation": "none", "text": self._as_row(article.text)}
        yield common | {"id": f"{id_}-{HUMAN}", **human}
        operations = {"paraphrased": "paraphrase", "translated": "round-trip"}
        for label, request in self.requests(id_, article).items():
            row = common | {"id": f"{id_}-{label}", "label": label, "generator": request.generator}
            row["operation"] = operations.get(label, "from_title" if article.title else "from_opening")
            reply, fault = replies(request), None
            if reply and request.languages:
                row["language"] = request.languages[1]
                if isinstance(back := self.way_back(request, reply, article), str):
                    fault = back
                else:
                    reply = replies(back)
            assert reply is not None
            text = clean(without_reasoning(reply.text))[1]
            if label == "generated" and text.startswith(_opening(article)):
                text = "".join(split_sentences(text)[1:]).strip()
            text = shorten(text, request.words)
            fault = fault or reply_fault(replace(reply, text=without_reasoning(reply.text)), article.text)
            fault = fault or version_fault(text, article.text, label != "generated") or text_fault(self._as_row(text))
            yield row | ({"text": reply.text, "reason": fault} if fault else {"text": self._as_row(text)})

    def _translation(self, like: Request, text: str, languages: tuple[str, str]) -> Request:
        if self.translator:
            return replace(like, generator=self.translator.name, prompt=text, languages=languages)
        prompt = self.prompts["translate"].format(text=text, source=_NAMES[languages[0]], target=_NAMES[languages[1]])
        return replace(like, prompt=prompt, languages=languages)

    def _as_row(self, text: str) -> str:
        return from_second_paragraph(text) if self.skip_first_paragraph else text

    @staticmethod
    def _pick[Choice](purpose: str, id_: str, choices: Sequence[Choice]) -> Choice:
        return choices[int(draw(purpose, id_) * len(choices))]


def _opening(article: Article) -> str:
    return " ".join(article.text.split()[:_OPENING_WORDS])
