"""The README, the manual and the docstrings: their code runs and their links lead somewhere."""

import ast
import doctest
import os
import re
import runpy
import shlex
import shutil
import sys
from importlib import import_module
from pathlib import Path
from textwrap import dedent
from types import ModuleType
from unittest.mock import patch
from urllib.parse import unquote

import pytest
import sklearn

import sk_eventdet as ed
from sk_eventdet.cli._process import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
# The examples in the API reference are "pycon", and run as the docstrings that they come from.
RUN, SHOWN = {"python", "bash"}, {"text", "pycon"}
# Installing and building is what has brought the tests this far.
SETUP_COMMANDS = {"cd", "git", "make", "pip", "source", "uv"}


def blocks_of(page):
    """Yield each block's language, and its code on the lines that it has in the page."""
    text = page.read_text(encoding="utf-8")
    for block in FENCE.finditer(text):
        yield block[1], "\n" * text.count("\n", 0, block.start(2)) + dedent(block[2])


def docstring_examples():
    """Find examples in the source, since doctest overlooks classes that name another module."""
    for path in sorted(ROOT.glob("sk_eventdet/**/*.py")):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_bytes())):
            is_documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            if is_documented and ">>>" in (ast.get_docstring(node) or ""):
                yield pytest.param(module, node, id=f"{module}.{getattr(node, 'name', '')}")


def run_shell(code):
    for line in code.replace("\\\n", " ").splitlines():
        words, variables = shlex.split(line, comments=True), {}
        while words and "=" in words[0]:
            variables.update([words.pop(0).split("=", 1)])
        if words[:1] == ["sk-eventdet"]:
            with patch.dict(os.environ, variables):
                assert run(words[1:]) == 0, line
        elif words:
            assert words[0] in SETUP_COMMANDS or "-m" in words, f"Nothing checks: {line}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    ed.datasets.make_event_videos(folder, n_films=3, size=(96, 72))
    return folder


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(language in RUN for language, _ in blocks_of(page))],
    ids=lambda page: page.name,
)
def test_the_code_on_a_page_runs(page, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "work"))
    script = ModuleType("page")  # Classes that a page defines can then be pickled.
    monkeypatch.setitem(sys.modules, script.__name__, script)
    with patch.dict(os.environ, MPLBACKEND="agg"), sklearn.config_context():
        for language, code in blocks_of(page):
            if language == "python":
                exec(compile(code, page, "exec"), vars(script))
            elif language == "bash":
                run_shell(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_escapes_under_another_language(page):
    assert {language for language, _ in blocks_of(page)} <= RUN | SHOWN


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    text = re.sub(r"`[^`]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"\s]+)', text):
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


@pytest.mark.parametrize(("module", "node"), list(docstring_examples()))
def test_a_docstring_example_gives_what_it_shows(module, node, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, report = import_module(module), []
    example = doctest.DocTestParser().get_doctest(
        ast.get_docstring(node), vars(source), module, source.__file__, node.body[0].lineno - 1
    )
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert runner.run(example, out=report.append).failed == 0, "".join(report)


def test_the_examples_of_public_classes_are_among_those():
    found = {getattr(case.values[1], "name", None) for case in docstring_examples()}
    items = {name: getattr(ed, name) for name in ed.__all__}
    assert {"Clip", "LinearSVM"} <= found
    assert {name for name, item in items.items() if ">>>" in (item.__doc__ or "")} <= found


def test_the_api_reference_is_current_and_complete():
    page = ROOT / "docs" / "api.md"
    is_current = page.read_text("utf-8") == runpy.run_path(ROOT / "docs/make_api.py")["render"]()
    assert is_current, "A docstring or a signature has changed. Run `make docs`."
    assert {name.lower() for name in ed.__all__ if callable(getattr(ed, name))} <= anchors_of(page)
