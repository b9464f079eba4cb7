"""The `gazelens` command."""

import logging
import sys

import typer

from gazelens.cli import backup, corpora, importing, jobs, serve
from gazelens.errors import GazelensError

app = typer.Typer(
    help="Where people look, where a model looks, and what the difference means.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve.serve)
app.command()(importing.inspect)
app.command("import")(importing.import_)
app.add_typer(corpora.corpus, name="corpus")
app.add_typer(jobs.run, name="run")
app.command()(corpora.export)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(jobs.jobs)
app.command()(jobs.retry)
app.command()(jobs.worker)


def main() -> None:
    try:
        app(prog_name="gazelens")
    except GazelensError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except Exception as error:
        logger = logging.getLogger("gazelens")
        if not logger.handlers:
            raise
        logger.exception("The command failed")
        print(
            f"Error: unexpected {type(error).__name__}: {error}. The details are in gazelens.log "
            "in the data folder.",
            file=sys.stderr,
        )
        sys.exit(1)
