"""Refusing options that would have no effect."""

from collections.abc import Container

import click


def refuse_given(names: Container[str | None], when: str) -> None:
    """Stop if the user typed an option for one of these parameters of the running command."""
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source == click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} has no effect {when}; leave it out.")
