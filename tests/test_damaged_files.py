"""Every format has a fixture, and any damage to one gives a result or a clear error."""

import gzip
import json
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from samples import FIXTURES

from evaluation import InputError, load
from evaluation.importers import registry
from evaluation.importers.loading import Import
from evaluation.model.labelling.labels import Labels

WORDS = [
    b"",
    b"null",
    b"[]",
    b"{}",
    b'"x"',
    b"-1",
    b"0",
    b"1e999",
    b"NaN",
    b"9" * 30,
    b"\xff",
    b"\n",
]
TOKEN = re.compile(rb'"[^"\n]*"|[\w.]+')
LARGEST = 30_000


@pytest.fixture(scope="module")
def fixtures():
    """The format of each."""
    read = Import(FIXTURES, Labels(model_name="any"))
    return {file.path: file.format for files in read for file in files}


def damaged(content, chance):
    lines, token = content.splitlines(keepends=True), chance.choice([*TOKEN.finditer(content)])
    line = chance.randrange(len(lines))
    yield content[: chance.randrange(len(content))]
    yield b"".join(lines[:line] + lines[line + 1 :])
    for word in chance.sample(WORDS, 3):
        yield content[: token.start()] + word + content[token.end() :]


def test_every_format_has_a_fixture(fixtures):
    assert set(fixtures.values()) == set(registry.built_in())


@pytest.mark.parametrize("format", registry.built_in())
def test_a_damaged_file_gives_a_result_or_an_input_error(format, fixtures):
    chance, messages = random.Random(format), []
    shutil.copytree(FIXTURES, "copy")
    for original in [path for path, its in fixtures.items() if its == format][:3]:
        path, content = Path("copy", original.relative_to(FIXTURES)), original.read_bytes()
        with suppress(gzip.BadGzipFile):
            content = gzip.decompress(content)
        for _ in range(8 if len(content) < LARGEST else 1):
            for each in damaged(content, chance):
                path.write_bytes(each)
                try:
                    load(path, model_name="any")
                except InputError as error:
                    messages.append(str(error))
    assert messages
    assert [each for each in messages if "has a fault" in each] == []


@pytest.mark.parametrize(
    "field, cause",
    [
        ({"command": None}, "found null where it needs a value; look at 'command'"),
        ({"command": 7}, "stumbled here"),
    ],
)
def test_null_is_blamed_only_where_the_file_has_one(field, cause):
    result = {"command": "ls", "mean": 1.5, "times": [1.5], "exit_codes": [0]}
    Path("run.json").write_text(json.dumps({"results": [result | field]}))
    with pytest.raises(InputError, match=cause):
        load("run.json", format="hyperfine")


@pytest.mark.parametrize(
    "name, key, text, cause",
    [
        ("vllm.json", "completed", "200", "text where it needs a number; look at 'completed'"),
        ("pytorch-dashboard.json", "value", "slow", "'slow' where it needs a number"),
    ],
)
def test_text_in_place_of_a_number_is_named(name, key, text, cause):
    whole = (FIXTURES / "formats" / name).read_text()
    Path(name).write_text(re.sub(rf'"{key}": *[\d.]+', f'"{key}": "{text}"', whole))
    with pytest.raises(InputError, match=cause):
        load(name)
