"""Commands and messages without their secrets.

A command is also the name of its series, so masking too much does harm as well: commands that
differ only in a masked value become one series. A value is therefore masked only if its name, its
program or its own form says that it is a secret, and all other text stays exactly as it was.

There are two readers, and each only reports where the secrets are. `_secrets_in_arguments` knows
programs and their options. `_secrets_in_text` knows patterns such as URLs and JSON, and also splits
its text into arguments as a shell would, so that a command hides the same in either form.
"""

import os
import re
import shlex
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

_MASK = "***"
_Span = tuple[int, int]
"""Where something starts and ends in a text."""

# The short option that takes a password. Most other programs mean something else by these letters.
_PASSWORD_OPTIONS = {
    "-p": "mysql mysqladmin mysqlcheck mysqldump mysqlimport mysqlpump mysqlsh mysqlshow mysqlslap"
    " mariadb mariadb-admin mariadb-check mariadb-dump mariadb-import mariadb-show mariadb-slap"
    " mongo mongodump mongoexport mongofiles mongoimport mongorestore mongosh mongostat mongotop"
    " cqlsh cypher-shell sshpass 7z 7za",
    "-P": "sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub zip unzip",
    "-a": "redis-cli redis-benchmark valkey-cli valkey-benchmark",
    "-w": "ldapadd ldapmodify ldapsearch",
    # These have no password option, but often follow one of the above, as in `sshpass -p SECRET ssh
    # -p 22`.
    "": "ssh scp sftp rsync mkdir psql",
}
_PASSWORD_OPTION_OF = {
    program: option for option, names in _PASSWORD_OPTIONS.items() for program in names.split()
}
# These programs take a secret only in their `login` command: the first set after -p, the second as
# a positional argument.
_LOGIN_WITH_OPTION = {"docker", "podman", "nerdctl", "buildah", "skopeo", "helm", "az", "oc", "cf"}
_LOGIN_WITH_KEY = {"wandb", "vault"}
_WITH_LOGIN = _LOGIN_WITH_OPTION | _LOGIN_WITH_KEY
_PASSWORD_OPTION_OF |= {f"{program} login": "-p" for program in _LOGIN_WITH_OPTION}
_KEY_COMMANDS = {f"{program} login" for program in _LOGIN_WITH_KEY}
# The value of one of these options is never a program's name, even if it is "mysql".
_NAMING_OPTIONS = {"-u", "--user", "-h", "--host", "--name"}
# The value of these options may be USER:PASSWORD.
_USER_OPTIONS = {"-u", "-U", "--user", "--proxy-user"}

# How a secret's name ends: --api-key, --privateKey and HF_TOKEN, but not --max-tokens or --monkey.
_ENDINGS = (
    "token|password|passwd|passphrase|credentials?|bearer|authorization"
    "|(?:api|access|account|app|auth|client|encryption|license|master|private|signing|ssh)[-_]?key"
    "|(?:admin|db|key|root|store|user)(?:pass|pwd?)"
)
# These count only as whole words, and may also name something harmless.
_VAGUE_ENDINGS = "key|pass|pwd?|auth|pat|cookie"
# One of several secrets has a suffix, as in OPENAI_API_KEY_2. A mere key2 or pass2 is no secret.
_SUFFIX = r"(?:[-_]?\d{1,3}|(?-i:_(?:PROD|STAGING|DEV|TEST|OLD|NEW|BACKUP)))?"
_CLEAR_NAME = rf"[\w.-]{{0,60}}(?:(?:{_ENDINGS}|(?-i:_KEY(?=[_\d]))){_SUFFIX}|secret[\w.-]{{0,60}})"
_NAME = rf"(?:{_CLEAR_NAME}|(?:[\w.-]{{0,60}}[-_.])?(?:{_VAGUE_ENDINGS}))"
_is_clear_name = re.compile(_CLEAR_NAME, re.IGNORECASE).fullmatch
_is_secret_name = re.compile(_NAME, re.IGNORECASE).fullmatch

# With one of these words in its name, a number is an amount, as in --max-new-token 128.
_AMOUNTS = (
    "max|min|n|num|total|per|new|first|last|input|output|prompt|gen|context|ctx|batch|chunk"
    "|prefill|decode|draft|warmup"
)
_SPECIAL_TOKENS = "bos|cls|end|eos|eot|mask|max|pad|sep|start|stop|unk"
_SCHEMES = "basic|bearer|token"
# Each NAME=VALUE that only looks like a secret.
_HARMLESS = (
    r"[^=]*=(?:\d\d?|true|false|none)[,)}]{0,9}",  # ffmpeg's -pass 2
    rf"(?:[^=]*[-_.])?(?:{_AMOUNTS})(?:[-_.][^=]*|new)?(?:token|key|pass)"
    r"=-?\d[\d.,_]{0,11}[km]?[,)}]{0,9}",
    r"--key=(?:(?:(?<==)|,)\d{1,3}(?:\.\d+)?[bdfghimnrv]{0,3}){1,2}",  # sort's --key 2,2n
    r"--no-.{0,200}",  # A switch, which takes no value.
    r"(?:[^=]*[-_.])?(?:cache|group|join|partition|primary|shard|sort)[-_]key[-_\d]*=.{0,20}",
    rf"(?:[^=]*[-_.])?(?:{_SPECIAL_TOKENS})[-_]token[-_\d]*=.{{0,20}}",
    r"key=(?:lambda|[a-z_.]+[()].{0,200})",  # Python's sorted(words, key=len)
    rf"[^=]*authorization=(?:{_SCHEMES})",  # The secret is the word after it.
)
_is_harmless = re.compile("|".join(_HARMLESS), re.IGNORECASE | re.DOTALL).fullmatch
# Docker's ports and user ids, as in `-p 80:80` and `-u $(id -u):$(id -g)`, and addresses.
_is_harmless_pair = re.compile(
    r"[\d.]+(?::\d+)+(?:/\w+)?|\d{1,5}:|(?:\$[({]?\w*id\b|\w+://).*", re.I
).fullmatch

# An option and the start of its value: --user=bob, -ubob, or curl's -su for -s -u.
_OPTION = re.compile(r"(--[\w-]+)=|-[fiksvLS]{0,6}([uU])(?=[\w.@${}-]+:|$)|(-[^\WuU])")
_ASSIGNED_ARGUMENT = re.compile(rf"(?:--[\w-]+=)?({_NAME})=", re.IGNORECASE)
_HEADER = re.compile(rf"({_NAME}): *(?:(?:{_SCHEMES}) +)?", re.IGNORECASE)
_is_script_option = re.compile(r"-[eilux]*c").fullmatch
# Options, paths, settings and redirections are no keys.
_is_plain_word = re.compile(r"[^-/<>=][^/<>=]*").fullmatch

# Such text has no option, assignment or address, so it hides nothing unless it is itself a token.
_is_one_name = re.compile(r"[\w./][\w./-]*").fullmatch
_has_quoting = re.compile(r"""['"\\]""").search

# In each of these, the group is the secret.
_TOKEN = re.compile(r"\b((?:hf_|ghp_|glpat-|sk-)[a-z0-9]{20}[\w-]*)", re.IGNORECASE)
_RECOGNIZABLE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""(?:bearer|authorization[:=] ?(?:{_SCHEMES})) +([^\s'"]+)""",
        r"https?://([^\s/:@]+):?@",
        r"""[?&](?:amp;)?(?:sig|(?:[\w-]{0,20}[-_])?signature)=([^\s&;|#'"\\]+)""",
    )
]
# A password runs to the last @, since people forget to escape an @ within it.
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:(?:(\S+)@|\S*)")
# NAME=VALUE, a header, or JSON. Spaces may surround the sign if the name or the value is quoted.
_ASSIGNMENT = re.compile(
    rf"""(?<![\w.-])({_NAME})(?:\\*["']\s*:\s*|\s*[=:]\s*(?=\\*["'])|["']?(?:=|: ?))""",
    re.IGNORECASE,
)
# A quote inside another quoted string is written in one of the first three ways.
_VALUE = re.compile(
    r"""(?P<quote>'"'"'|'\\''|\\+"|")(?P<escaped>(?:[^\\]|\\.)*?)(?P=quote)"""
    r"""|'(?P<literal>[^']*)'|(?P<bare>(?:\\[^"]|[^\s;&|'"])+)""",
    re.DOTALL,
)

# A shell's word is a row of these pieces. Text may also be a message, JSON or Python.
_PIECE = re.compile(
    r"""
    '(?P<single>[^']*+)'
    | "(?P<double>(?:[^"\\]|\\.)*+)"
    | (?P<bare>(?:
        \\[^\n]
        | (?<=[a-z]{2})'(?=[st][ ])   # The apostrophe of "can't" or "it's" opens no quote.
        | (?![,(\[{]["'])             # Punctuation before a string belongs to no word,
          (?!(?<=["'])[,)\]}])        # and neither does that after one.
          [^\s;&|'"\\]
    )++)
    """,
    re.DOTALL | re.VERBOSE,
)
_WORD = re.compile(
    rf"\\\n|(?P<separator>[;&|\n])|(?P<word>(?![(`])(?:{_PIECE.pattern})++)", _PIECE.flags
)
# One character in each kind of piece, with the backslash that escapes it.
_CHARACTER = {
    "single": re.compile(r"(?s)."),
    "double": re.compile(r'(?s)\\["\\$`]|.'),
    "bare": re.compile(r"(?s)\\.|."),
}


def masked_command(command: Sequence[str]) -> str:
    """The arguments as one line, quoted for a shell."""
    arguments = [os.fsencode(argument).decode(errors="replace") for argument in command]
    words = []
    for argument, secrets in zip(arguments, _secrets_in_arguments(arguments), strict=True):
        # An argument may be a script, a URL, a header or JSON.
        masked = _masked(argument, [*secrets, *_secrets_in_text(argument)])
        bare = masked.replace(_MASK, "x")
        words.append(masked if shlex.quote(bare) == bare else shlex.quote(masked))
    return " ".join(words)


def masked_text(text: str) -> str:
    """A command or a message that is held as one string."""
    return _masked(text, _secrets_in_text(text))


def masked_with_parameters(
    command: str, parameters: Mapping[str, object]
) -> tuple[str, dict[str, object]]:
    """Masks a command and the parameters filled into it, so that neither shows the other's secret."""
    masked, kept = masked_text(command), dict(parameters)
    for name, value in parameters.items():
        if not (isinstance(value, str) and value):
            continue
        if _is_clear_name(name) and _is_secret(name, value):
            masked = masked.replace(value, _MASK)
        if value not in masked:
            kept[name] = (
                _MASK if value in command or _is_secret(name, value) else masked_text(value)
            )
    return masked, kept


def _masked(text: str, secrets: Iterable[_Span]) -> str:
    """Replaces each secret in the text with a mask. Secrets that overlap share one."""
    pieces: list[str] = []
    position = 0
    for start, end in sorted(secrets):
        if start > position or not pieces:
            pieces += text[position:start], _MASK
        position = max(position, end)
    return "".join(pieces) + text[position:]


def _is_secret(name: str, value: str) -> bool:
    return bool(value and _is_secret_name(name)) and not _is_harmless(f"{name}={value}")


def _secrets_in_arguments(arguments: Iterable[str]) -> Iterator[list[_Span]]:
    """For each argument, the part that its name, its option or its program makes a secret."""
    program, earlier = "", deque([""], maxlen=6)
    for word in arguments:
        secret = _secret_after(program, earlier, word) or _secret_within(program, earlier, word)
        yield [secret] if secret else []
        if not secret:
            program = _program_after(program, earlier[-1], word)
        earlier.append("" if secret else word)


def _program_after(program: str, previous: str, word: str) -> str:
    """The program that the options after `word` belong to.

    Any word may name a program, since wrappers such as env and sudo come first.
    """
    if word in (";", "&", "|", "&&"):
        return ""
    if word == "login" and program in _WITH_LOGIN:
        return f"{program} login"
    name = re.split(r"[/(`]", word)[-1]
    is_known = name in _PASSWORD_OPTION_OF or name in _WITH_LOGIN
    return name if is_known and previous not in _NAMING_OPTIONS else program


def _secret_after(program: str, earlier: Sequence[str], word: str) -> _Span | None:
    """The secret in a word that the words before it announce, as in `--token SECRET`."""
    previous = earlier[-1]
    if program in _KEY_COMMANDS and previous not in ("--host", ">") and _is_plain_word(word):
        return 0, len(word)
    if previous in ("-H", "--header") and (header := _HEADER.match(word)):
        return (header.end(), len(word)) if _is_secret(header[1], word[header.end() :]) else None
    option, end = _split_option(previous)
    if not option and "set" in earlier and ("config" in earlier or "configure" in earlier):
        option = previous.rpartition(":")[2]  # npm puts a registry before the setting's name.
    is_value = end == len(previous) and not previous.endswith("=")
    # A token may well start with one hyphen.
    is_next_option = word.startswith("-" if len(option) == 2 else "--")
    return _secret_in_value(program, option, word, 0) if is_value and not is_next_option else None


def _secret_within(program: str, earlier: Sequence[str], word: str) -> _Span | None:
    """The secret in a word that also holds its name, as in `TOKEN=SECRET` and `-pSECRET`."""
    # In a script a value ends at the next space, and not with the argument.
    is_script = _is_script_option(earlier[-1]) or (program == "ssh" and "env" not in earlier)
    assigned = not is_script and _ASSIGNED_ARGUMENT.match(word)
    if assigned and _is_secret(assigned[1], word[assigned.end() :]):
        return assigned.end(), len(word)
    option, end = _split_option(word)
    return _secret_in_value(program, option, word, end)


def _split_option(word: str) -> tuple[str, int]:
    """The option that a word starts with, and where the rest of the word starts."""
    if word.startswith("-") and _is_secret_name(word):
        return word, len(word)
    if found := _OPTION.match(word):
        return found[1] or found[3] or f"-{found[2]}", found.end()
    return word if word.startswith("--") else "", len(word)


def _secret_in_value(program: str, option: str, word: str, start: int) -> _Span | None:
    value = word[start:]
    if not option or value in ("", ")"):
        return None
    if option == _PASSWORD_OPTION_OF.get(program):
        return None if _is_harmless_pair(value) else (start, len(word))
    if option in _USER_OPTIONS and program != "rsync" and not _is_harmless_pair(value):
        user, colon, password = value.partition(":")
        if password:
            return len(word) - len(password), len(word)
        # With an empty password, the user's name is an API key.
        return (start, start + len(user)) if user and colon else None
    return (start, len(word)) if _is_secret(option, value) else None


def _secrets_in_text(text: str) -> Iterator[_Span]:
    yield from (found.span(1) for found in _TOKEN.finditer(text))
    if _is_one_name(text):
        return
    for pattern in (*_RECOGNIZABLE, _URL_PASSWORD):
        yield from (found.span(1) for found in pattern.finditer(text) if found[1])
    yield from _secrets_assigned(text)
    for words in _commands(text):
        arguments = list(map(_unquoted, words))
        found = _secrets_in_arguments(arguments)
        for word, argument, secrets in zip(words, arguments, found, strict=True):
            if argument != word[0]:  # What was quoted may be a script or JSON in its turn.
                secrets.extend(_secrets_in_text(argument))
            if secrets:
                yield from _as_written(word, secrets)


def _secrets_assigned(text: str) -> Iterator[_Span]:
    position = 0
    while assignment := _ASSIGNMENT.search(text, position):
        position = assignment.end()
        value = _VALUE.match(text, position)
        if value and _is_secret(assignment[1], value[value.lastgroup or 0]):
            position = value.end()
            yield value.span()


def _commands(text: str) -> Iterator[list[re.Match[str]]]:
    """The words of each command in a script."""
    words: list[re.Match[str]] = []
    for found in _WORD.finditer(text):
        if found["word"]:
            words.append(found)
        elif found["separator"]:
            yield words
            words = []
    yield words


def _unquoted(word: re.Match[str]) -> str:
    if not _has_quoting(word[0]):
        return word[0]
    return "".join(word.string[end - 1] for _, end in _characters(word))


def _characters(word: re.Match[str]) -> Iterator[_Span]:
    """The position in the text of each character that remains once a shell removes the quoting."""
    for piece in _PIECE.finditer(word.string, *word.span()):
        kind = piece.lastgroup or "bare"
        for character in _CHARACTER[kind].finditer(word.string, *piece.span(kind)):
            yield character.span()


def _as_written(word: re.Match[str], secrets: Iterable[_Span]) -> Iterator[_Span]:
    """Maps spans of the unquoted word back to the original text.

    Quotes that enclose nothing but the secret are included in its span.
    """
    text, characters = word.string, list(_characters(word))
    for first, after in secrets:
        start, end = characters[first][0], characters[after - 1][1]
        is_quoted = text[start - 1 : start] + text[end : end + 1] in ("''", '""')
        yield (start - 1, end + 1) if is_quoted else (start, end)
