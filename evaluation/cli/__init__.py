"""The `evaluation` command: arguments in, a table or an exit status out.

Data goes to standard output, and notes and progress to standard error.
"""

import signal
import traceback
from pkgutil import resolve_name
from typing import Any

import click

from evaluation.cli.console import note
from evaluation.errors import DatabaseError, InputError
from evaluation.model.masking import masked_text
from machine import HardwareFileError
from writers import WriteError

# Only the module of the command that runs is imported, and with it only the libraries it needs.
_COMMANDS = {
    "demo": "demo:demo",
    "machine": "machine:machine",
    "run": "run:run",
    "import": "importing:import_",
    "list": "browse:list_",
    "show": "browse:show",
    "keys": "browse:keys",
    "edit": "changing:edit",
    "delete": "changing:delete",
    "summary": "summary:summary",
    "compare": "compare:compare",
    "gate": "gate:gate",
    "bisect": "bisect:bisect",
    "accept": "deciding:accept",
    "mute": "deciding:mute",
    "decisions": "deciding:decisions",
    "notify": "notify:notify",
    "serve": "dashboard:serve",
    "report": "dashboard:report",
    "db": "db:db",
}


class _Main(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return resolve_name(f"{__name__}.{_COMMANDS[name]}") if name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        """Turns errors into exit statuses.

        Status 1 is reserved for a failed check, although click and Python would also use it for
        errors.
        """
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.exceptions.NoArgsIsHelpError):
            raise
        except click.ClickException as error:
            # Click quotes the offending argument, which may be a URI or a command with a secret.
            raise click.UsageError(
                masked_text(error.format_message()), getattr(error, "ctx", ctx)
            ) from None
        except BrokenPipeError:
            ctx.exit(128 + signal.SIGPIPE)
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(128 + signal.SIGINT)
        except (InputError, WriteError, HardwareFileError, OSError, DatabaseError) as error:
            note(f"Error: {masked_text(str(error))}")
            ctx.exit(3 if isinstance(error, DatabaseError) else 2)
        except MemoryError:
            note("Error: There is not enough memory for this input.")
            ctx.exit(2)
        except Exception:
            click.echo(masked_text(traceback.format_exc()), err=True, nl=False)
            note(
                "Error: That is a fault in evaluation itself. Please report it, with the lines above."
            )
            ctx.exit(2)


@click.group(
    cls=_Main,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": lambda token: token.replace("_", "-"),
        "max_content_width": 100,
    },
)
@click.version_option(package_name="evaluation-db")
def main() -> None:
    """Benchmark results and the hardware they ran on: how fast, how near the limit, any worse?

    \b
    Examples:
      evaluation demo
      evaluation run -n 5 -- python train.py
      evaluation summary model pytorch/resnet50 -o resnet50.csv

    \b
    Shell completion (or zsh_source, fish_source):
      eval "$(_EVALUATION_COMPLETE=bash_source evaluation)"

    Exit status: 0 done, 1 a check failed, 2 bad input or another error,
    3 the database is unreachable or refuses.
    """
