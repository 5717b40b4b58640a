import re
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SETUP = PROJECT["tool"]["setuptools"]
FILES = [path for folder in ("strat_env", "agents", "training") for path in (ROOT / folder).rglob("*")]


def test_every_module_and_every_data_file_goes_into_the_wheel():
    def is_shipped(path):
        """A file is shipped if a pattern matches its path within a package."""
        for package in (path.parent, path.parent.parent):
            inside = path.relative_to(package)
            patterns = [
                name for name in ["*.py", *SETUP["package-data"]["*"]] if name.count("/") == len(inside.parents) - 1
            ]
            if (package / "__init__.py").is_file() and any(inside.match(pattern) for pattern in patterns):
                return True
        return False

    assert [path for path in FILES if path.is_file() and "__pycache__" not in path.parts and not is_shipped(path)] == []


def test_every_dependency_is_locked_to_a_version_that_it_allows():
    text = (ROOT / "constraints.txt").read_text()
    locked = dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))
    extras = PROJECT["project"]["optional-dependencies"].values()
    for line in [*PROJECT["project"]["dependencies"], *(line for extra in extras for line in extra)]:
        wanted = Requirement(line)
        assert locked[canonicalize_name(wanted.name)] in wanted.specifier
    assert "://" not in text
