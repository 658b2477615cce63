"""Chooses tools with stemmed BM25, once with their parameters and once without."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import bm25s  # type: ignore[import-not-found]
import Stemmer  # type: ignore[import-not-found]


def tokenize(texts: list[str]) -> Any:
    spaced = [re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", text) for text in texts]
    return bm25s.tokenize(spaced, stopwords="en", stemmer=Stemmer.Stemmer("english"))


def parameter_words(schema: dict[str, Any]) -> str:
    words = [schema.get("description", ""), *map(str, schema.get("enum", []))]
    for name, member in schema.get("properties", {}).items():
        words += [name, parameter_words(member)]
    if "items" in schema:
        words.append(parameter_words(schema["items"]))
    return " ".join(words)


def choose(work: dict[str, Any], with_parameters: bool) -> list[list[str]]:
    documents = [
        f"{name} {description} {parameter_words(schema) if with_parameters else ''}"
        for name, description, schema in work["tools"]
    ]
    index = bm25s.BM25()
    index.index(tokenize(documents))
    found, _ = index.retrieve(tokenize(work["questions"]), k=work["count"])
    return [[work["tools"][place][0] for place in places] for places in found]


def main() -> None:
    work = json.loads(Path(sys.argv[1]).read_bytes())
    variants = {"names and descriptions": False, "those and the parameters": True}
    json.dump([[name, choose(work, flag)] for name, flag in variants.items()], sys.stdout)


if __name__ == "__main__":
    main()
