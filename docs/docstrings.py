"""Rewrites the parts of the docstrings that griffe would misread, for the API reference."""

import re

import griffe

SECTION = re.compile(r"\w+\n-+\n")
CHOICES = re.compile(r"^(\w+ : )\{(.*)\}", re.MULTILINE)
TWO_PARAMETERS = re.compile(r"^(\w*[a-z]), (\w+)(\n    .*)", re.MULTILINE)


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if not obj.docstring:
            return
        # griffe takes the first choice in braces for the default, whatever the line says.
        text = CHOICES.sub(r"\1one of \2", obj.docstring.value)
        # It gives parameters that share an entry the first one's default.
        paragraphs = TWO_PARAMETERS.sub(r"\1\3\n\2\3", text).split("\n\n")
        # It takes the remarks that follow a section for its entries, so they go first.
        paragraphs.sort(key=lambda paragraph: bool(SECTION.match(paragraph)))
        obj.docstring.value = "\n\n".join(paragraphs)
