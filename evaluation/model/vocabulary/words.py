"""The words of a name, and the lists of those that say what kind of figure it is."""

import re
from itertools import pairwise


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# Words that give a direction. Where a name has several, as `memory_bandwidth` does, the last counts.
LOWER = word_set(
    "duration latency latencies lat time runtime wall walltime cputime elapsed delay overhead ttft tpot "
    "itl e2el rtt memory mem ram vram rss maxrss heap alloc allocs allocated allocations mallocs "
    "cycles instructions misses faults energy slowdown rtf idsw"
)
HIGHER = word_set("throughput thrpt tput goodput bandwidth bw busbw algbw speed ipc rtfx")
# These keep their direction as a count or as a percentage too.
FAILURES = word_set("failed failure failures fails errors errored timeouts")
MERITS = word_set("speedup mfu")
MEMORY = word_set("memory mem ram vram rss heap")

# Words that take a direction away. A lone "error" is the error of a mean, as JMH's is.
SPREADS = word_set(
    "std stdev stddev stderr sd sem deviation spread iqr variance noise cv mad err error"
)
COUNTS = word_set("count counts num number samples calls")
SHARES = word_set("% pct percent percentage share fraction frac ratio util utilization")
SETTINGS = word_set(
    "limit budget threshold timeout slo capacity clock freq frequency stamp version name id"
)
OPPOSITES = word_set("free available saved saving savings reduction improvement gain hit hits")

# Quality metrics. Those of the first list are at most 1, or 100%.
QUALITY_SHARES = word_set(
    "accuracy acc top1 top5 f1 precision recall auc auroc auprc bleu sacrebleu rouge em iou miou "
    "ndcg mrr mota hota idf1 dice chrf stoi estoi jaccard specificity fscore aupr rocauc"
)
SIMILARITIES = word_set(
    "cosine cossim similarity psnr ssim vmaf pesq utmos dnsmos sisdr sisnr bertscore clipscore cider "
    "mcc spearman spearmanr pearson pearsonr"
)
LOSSES = word_set(
    "loss perplexity ppl wer cer eer rmse mse mae mape smape nll bpb kld fid fvd lpips mpjpe "
    "brier logloss"
)

_CONFIDENCE_INTERVAL = re.compile(r" ci\b|\bci ?(9\d|lo|hi|up)|confidence interval").search
_REVERSED = re.compile(
    r"\b(attacks?|jailbreaks?|exploit|injection|evasion|adversary|forget) (success|acc)"
    r"|\b(inverse|inv|reciprocal) (throughput|tput|bandwidth|speed|rtf)"
    r"|(^|(test|train|val) )neg (?!.*(time|latency))|^(1|one) (minus )?(recall|acc|precision|cos|ssim)"
    r"|^no (fail|err)"
).search
_DIRECTED = LOWER | HIGHER | MERITS | QUALITY_SHARES | SIMILARITIES | LOSSES
# Each list of figures, and the words that make another figure of one by following it.
_TURNS = (
    (_DIRECTED, word_set("decrease regression gap miss headroom slack")),
    (LOWER | HIGHER | MERITS, word_set("drop degradation penalty")),
    (LOWER, word_set("efficiency score")),
)
_WORDS = re.compile(r"[^\W_]+|[%/]")
# In camelCase a word starts at a capital, but not inside the likes of GiB, kB and GFlops.
_HUMP = re.compile(
    r"(?<=[a-z\d])(?=[A-Z])(?<!\b[KMGT]i)(?<!_[KMGT]i)(?!B(?![A-Za-z]))|(?<=[a-z]{3})(?=B)"
)


def words_of(name: str) -> list[str]:
    return ["per" if word == "/" else word for word in _WORDS.findall(_HUMP.sub(" ", name))]


def folded(name: str) -> list[str]:
    """Its words in lower case, with `top-1` as one."""
    return re.sub(r"\btop (\d)", r"top\1", " ".join(words_of(name)).lower()).split()


def is_reversed(words: list[str]) -> bool:
    """Whether a qualifier may turn the rest round, as in `attack_success_rate` or `speed_drop`.

    Which way is better then depends on who measures and how, so the name gives no direction.
    """
    return bool(_REVERSED(" ".join(words))) or any(
        word in figures and following in turns
        for word, following in pairwise(words)
        for figures, turns in _TURNS
    )


def is_spread(words: list[str]) -> bool:
    if _CONFIDENCE_INTERVAL(" ".join(words)):
        return True
    counts_errors = {"rate", "count", "absolute", "abs", "rmse"} & {*words} or words == [
        "error",
        "%",
    ]
    return bool(SPREADS.intersection(words) - ({"err", "error"} if counts_errors else set()))
