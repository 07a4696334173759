"""What a heading says of its column's role. Units and directions are `model.vocabulary`'s."""

import re
from functools import lru_cache
from typing import Literal

from evaluation.importers.fields import direction_of, name_and_unit
from evaluation.model.vocabulary import word_set
from writers import units

Hint = Literal["parameter", "target", "setting", "result", "count", "counter", "note"]
"""A hint is weaker than a role, since the values may overrule it.

- A parameter (`param_x`) is a setting whatever its values.
- A target (`target_qps`) is a setting if it stands before the results, or is round.
- A setting (`seq_len`) is one unless its values look measured.
- A count (`iterations`) is a result unless the table sweeps it. A counter (`trial`) numbers repeats.
"""


# The last of these words in a heading says what it is about: `batch_time`, but `time_steps`.
_SETTINGS = word_set(
    "size sizes sz len length seqlen seq seqs ctx context isl osl batch bs bsz concurrency "
    "concurrent parallel parallelism threads thread nthreads workers clients users vus connections "
    "conns procs processes nproc np cores cpus gpus ngpus devices nodes ranks replicas instance "
    "shards partitions streams tp pp dp ep dim dims dimension dimensions hidden heads layers layer "
    "experts channels features vocab width height depth resolution res rows cols columns elements "
    "elems numel nnz shape block blocks tile grid warps stages stride padding pad dilation groups "
    "kernel window chunk page payload scale sf level bits rank beams beam topk prompts steps epoch "
    "epochs lr alpha beta gamma eps dropout sparsity density crop query problem case test config "
    "workload scenario task variant dtype mode device causal pipeline unroll order degree nprobe ef ngl "
    "jobs accelerators processors ubatch"
)
_RESULTS = word_set(
    "score loss error errors err acc recall f1 auc map bleu rouge wer perplexity ppl psnr ssim mse "
    "rmse mae power watts temp util utilization usage efficiency ratio rate flops macs gmacs macts "
    "cost price ok success successes successful completed passed hits retries breaks spills regs "
    "occupancy result value measurement diff delta"
)
_COUNTS = word_set(
    "count calls instances iterations iters samples runs reps repeats repetitions rounds trials "
    "loops params parameters total completion valid correct succeeded processed received dropped"
)
# These make a setting of anything, as in `target_qps` and `timeout_ms`.
_CHOSEN = word_set(
    "target offered requested configured limit cap budget timeout threshold slo interval"
)
# These make a result of anything, as in `avg_batch_size` and `binary_size`.
_MEASURED = word_set(
    "mean avg average median med std stdev stddev peak actual achieved measured observed used "
    "generated binary compressed artifact executable code bundle disk best optimal"
)
# A size in bytes of one of these is what came out, and not what went in.
_PRODUCTS = word_set("model weights checkpoint engine index output")
# Other words in -ed tell what happened in a run.
_DESCRIPTIONS = word_set("embed fixed shared routed batched padded fused allowed enabled disabled")
_NUMBER_OF = word_set("num n nb number no count id idx index")
_COUNTERS = word_set(
    "trial run rep repeat repetition replicate iteration iter frame sample round attempt step "
    "request req seed"
)
_NOTES = word_set(
    "note notes comment comments remark remarks url link log uuid guid pid checksum winner "
    "response answer reply stdout stderr human"
)
_IDS = word_set("job build session trace process task span")
_WORDS = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+").findall
_GLUED = re.compile(
    r"(n|num)(heads|layers|experts|gpus|nodes|jobs|workers|procs|ranks|warps|stages|streams|shots)"
    r"|(head|hidden|vocab|img|image|batch|block|group|world|msg|buf|page|io|queue)(size|dim|depth)"
).fullmatch
_IS_PARAM = re.compile(
    r"param(eter)?s?[:.].*|parameter_(?!count).*|x_val(ue)?s?|max_\w*tokens"
    r"|((host|processor|cpu|physical|logical)[_ ])*([cg]pu|core|node|worker|client|user)[_ ](count|num)",
    re.IGNORECASE,
).fullmatch
_IS_OFFERED_LOAD = re.compile(r"(req(uest)?|arrival)[_ ]rate\b", re.IGNORECASE).match


@lru_cache(maxsize=1024)
def hint_of(heading: str) -> Hint | None:
    name, unit = name_and_unit(heading)
    words = nouns_of(heading)
    subject = [word for word in words if word not in _NUMBER_OF]
    if _IS_PARAM(heading) or "version" in words:
        return "parameter"
    if _IS_OFFERED_LOAD(heading) or _CHOSEN.intersection(words):
        return "target"
    dimension = units.parse(unit).dimension
    if unit and dimension != "size" and units.direction(unit):
        return "result"
    if dimension == "size" and (_PRODUCTS.intersection(words) or direction_of(name, "")):
        return "result"
    if _has_statistic(words):
        return "result"
    if _is_counter(heading, words, subject) and not unit:
        return "counter"
    if _is_note(words):
        return "note"
    if len(subject) == 1 and (len(name) == 1 or re.fullmatch("[a-z]_[a-z]", name.lower())):
        return "setting"  # Such as M, N and K.
    hint = _by_last_word(subject) or _by_direction(name, unit)
    if hint == "setting" and any(map(str.isdecimal, words)):
        return None  # A wide table has a result under `8 threads`.
    if hint == "setting" and _is_participle(words[-1]):
        return "count"  # `rows` are given, but `rows_scanned` were counted.
    return hint or ("count" if _COUNTS.intersection(words) else None)


def nouns_of(heading: str) -> list[str]:
    """Its words as the lists spell them: `nheads` is two, and `num_gpu` counts `gpus`."""
    words: list[str] = []
    for word in map(str.lower, _WORDS(name_and_unit(heading)[0].replace("GPUs", "Gpus"))):
        glued = _GLUED(word)
        words += filter(None, glued.groups()) if glued else [word]
    is_number_of = words[:1] in (["n"], ["num"], ["nb"])
    return [f"{it}s" if is_number_of and f"{it}s" in _SETTINGS else it for it in words]


def is_measured(heading: str) -> bool:
    """Whether it has a unit, a direction or a word such as `avg` or `pruned`."""
    (name, unit), words = name_and_unit(heading), nouns_of(heading)
    is_outcome = _has_statistic(words) or any(map(_is_participle, words))
    return bool(unit or direction_of(name, "") or is_outcome)


def may_be_measured(heading: str) -> bool:
    """Whether a setting's noun is in doubt, as in `page_count`, `heap_size` and `num_kernel_launches`."""
    words = nouns_of(heading)
    counts_another_noun = words[:1] in (["n"], ["num"]) and words[-1] not in _SETTINGS
    is_product = words[-1:] == ["size"] and not (_PRODUCTS - {"model"}).isdisjoint(words)
    is_cost = direction_of(name_and_unit(heading)[0], "") == "lower"
    is_counted = "count" in words or any(map(_is_participle, words))
    return (counts_another_noun and len(words) > 1) or is_product or is_cost or is_counted


def _is_participle(word: str) -> bool:
    return word.endswith("ed") and not word.endswith("eed") and word not in _DESCRIPTIONS


def _has_statistic(words: list[str]) -> bool:
    is_percentile = any(re.fullmatch(r"p\d\d+", word) for word in words)
    return is_percentile or (bool(_MEASURED.intersection(words)) and words != ["best", "of"])


def _is_counter(heading: str, words: list[str], subject: list[str]) -> bool:
    if heading == "#" or words in (["index"], ["idx"], ["no"], ["row"]):
        return True
    # `run_number` counts runs, but `num_iter` says how many there were.
    return len(subject) == 1 and words[0] in _COUNTERS and "count" not in words


def _is_note(words: list[str]) -> bool:
    is_id = words[-1:] == ["id"] and _IDS.issuperset(words[:-1])
    return is_id or bool(_NOTES.intersection(words[-1:]))


def _by_last_word(words: list[str]) -> Hint | None:
    for word in reversed(words):
        if word in _COUNTS:
            return "count"
        if word in _RESULTS or direction_of(word, ""):
            return "result"
        if word in _SETTINGS:
            return "setting"
    return None


def _by_direction(name: str, unit: str) -> Hint | None:
    """A size may be the input's, and `read_pct` a workload's mix, so those units show no result."""
    is_named_share = unit == "%" and re.search("pct|percent", name, re.IGNORECASE)
    has_telling_unit = unit and units.parse(unit).dimension != "size" and not is_named_share
    is_statistic = name.lower() in ("min", "max")
    return "result" if has_telling_unit or is_statistic or direction_of(name, "") else None
