"""Commands that write a backup and restore one."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from gazelens.store.backup import restoring, saving
from gazelens.store.backup.planning import Choices
from gazelens.store.corpora import check_corpus_name
from gazelens.ui.terminal import name_value_pairs, open_store
from gazelens.wording import count


def backup(
    file: Annotated[Path, typer.Argument(help="A new file, such as lab.zip.")],
    corpus: Annotated[
        list[str] | None,
        typer.Option(help="Only this corpus, with no accounts or models; repeatable."),
    ] = None,
    no_models: Annotated[
        bool, typer.Option("--no-models", help="Leave out the model folders.")
    ] = False,
) -> None:
    """Write corpora, results and accounts into one file. A server may go on running."""
    store, file = open_store(), file.expanduser()
    with Console(stderr=True).status("Starting") as status:
        saved = saving.back_up(
            store, file, corpus or (), not no_models, lambda step: status.update(Text(step))
        )
    sizes = [
        count(saved.rows["corpora"], "corpus", "corpora"),
        *(count(saved.rows[f"{noun}s"], noun) for noun in ("trial", "run", "result")),
        count(saved.rows["users"], "account"),
        count(saved.files, "file"),
    ]
    print(f"Wrote {file} ({file.stat().st_size / 10**6:,.1f} MB): {', '.join(sizes)}.")
    sys.stderr.writelines(f"Warning: {warning}\n" for warning in saved.warnings)


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `gazelens backup` wrote.")],
    owner: Annotated[
        str | None,
        typer.Option(metavar="USER", help="The account that owns what arrives, in private."),
    ] = None,
    user: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD=NEW",
            help="The backup's account OLD is the account NEW here, or arrives as NEW; repeatable.",
        ),
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Add a corpus under another name; repeatable."),
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Leave a corpus out; repeatable.")
    ] = None,
    accounts: Annotated[
        bool,
        typer.Option(
            "--accounts", help="Add its accounts and allowed models even if there are some here."
        ),
    ] = False,
) -> None:
    """Add what a backup holds. Nothing that is here is overwritten or deleted."""
    renames = name_value_pairs("rename", rename or [])
    store, status = open_store(), Console(stderr=True).status("Starting")

    def ask(name: str, problem: str) -> str | None:
        status.stop()
        print(f"Cannot add {name!r} as it is: {problem}.", file=sys.stderr)
        question = "Type a new name, or nothing to skip it"
        answer: str = typer.prompt(question, default="", show_default=False, err=True)
        status.start()
        return answer.strip() or None

    def ask_who(name: str) -> str:
        status.stop()
        print(f"The backup has an account {name}, and so has this installation.", file=sys.stderr)
        question = f"Type {name} if they are one person, or a free name for the backup's"
        answer: str = typer.prompt(question, err=True)
        status.start()
        return answer

    users = name_value_pairs("user", user or [])
    choices = Choices(check_corpus_name, renames, skip or (), owner, accounts, users=users)
    if sys.stdin is not None and sys.stdin.isatty():
        choices = replace(choices, ask=ask, ask_who=ask_who)
    with status:
        notes = restoring.restore(
            store, file.expanduser(), choices, lambda step: status.update(Text(step))
        )
    print("\n".join(notes))
