"""Findings in the terminal, as text or as JSON."""

import json
import textwrap

from strat_env.findings import Findings
from strat_env.training.cli.options import print_table


def print_findings(findings: Findings, as_json: bool = False) -> None:
    """Prints them to the standard output. Their warnings went to the standard error when they were given."""
    if as_json:
        print(json.dumps(findings.to_dict(), indent=1))
        return
    say(findings.headline)
    if findings.summary:
        say(*findings.summary)
    for section in findings.sections:
        if section.sentences or section.table:
            print(f"\n{section.title}:")
        if section.sentences:
            say(*section.sentences)
        if section.table:
            print_table(*section.table)
    if findings.assumptions:
        print("\nWhat this rests on:")
    for sentence in findings.assumptions:
        say("-", sentence, indent="  ")
    if findings.warnings:
        print("\nRead the warnings above before you rely on these figures.")


def say(*sentences: str, indent: str = "") -> None:
    text = " ".join(filter(None, sentences))
    print(textwrap.fill(text, 100, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False))
