"""Whether the optional dependencies are installed."""

from importlib.util import find_spec


def has_viz_extra() -> bool:
    return all(map(find_spec, ("jinja2", "starlette", "uvicorn", "vl_convert")))
