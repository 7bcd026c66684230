"""Prints each requirement in pyproject.toml that users need, pinned to its lower bound."""

import tomllib
from pathlib import Path

DEVELOPMENT_EXTRAS = {"docs", "lint", "test"}

settings = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
requirements = settings["build-system"]["requires"] + settings["project"]["dependencies"]
for extra, listed in settings["project"]["optional-dependencies"].items():
    if extra not in DEVELOPMENT_EXTRAS:
        requirements += listed
for requirement in requirements:
    if ">=" not in requirement:
        raise SystemExit(f"{requirement} has no lower bound")
    print(requirement.replace(">=", "=="))
