"""Links, paths and names in the text lead to something."""

import re

import pytest
from pages import PAGES, ROOT, prose, read

each_page = pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def names_in(*patterns):
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    return set(re.findall(r"\w+", "\n".join(map(read, paths))))


PUBLIC_NAMES = names_in("include/**/*.h")
VARIABLES = names_in("CMakeLists.txt", "tests/CMakeLists.txt", "cmake/*", ".ci/run")
VARIABLES |= names_in("src/**/*.[ch]", "tools/**/*.[ch]", "emulator/gpu/*.c")
VARIABLES |= names_in("plugins/*/CMakeLists.txt")


@each_page
def test_relative_links_resolve(page):
    links = re.findall(r"(?m)(?:\]\(|^\[.*\]: |src=\")([^\s)\"]+)", prose(page))
    for link in links:
        if not link.startswith(("http://", "https://")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


@each_page
def test_paths_in_the_source_tree_exist(page):
    folders = r"\.ci|benchmarks|cmake|emulator|examples|packaging|plugins|src|tests|tools"
    paths = re.findall(rf"[`= ]((?:{folders})/[\w./-]*\w)", read(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


@each_page
def test_names_of_the_interface_and_variables_exist(page):
    assert set(re.findall(r"\b(?:gfy|GFY)_\w+", read(page))) <= PUBLIC_NAMES
    assert set(re.findall(r"(?:\b|(?<=-D))GPUFERRY_\w+", read(page))) <= VARIABLES


def test_the_messages_in_the_page_on_trouble_are_the_products():
    """They are in the first column of each table that is headed Message."""
    sources = "".join(
        read(path) for top in ("src", "tools") for path in ROOT.glob(f"{top}/**/*.[ch]")
    )
    literals = "\n".join(re.findall(r'"(.*)"', re.sub(r'"\s+"', "", sources)))
    tables = re.findall(r"(?m)^\| Message .*\n((?:\|.*\n)+)", prose(ROOT / "docs/trouble.md"))
    cells = [row.split("|")[1] for table in tables for row in table.splitlines()]
    messages = re.findall(r"`([^`]+)`", "".join(cells))
    assert messages
    for message in messages:
        assert re.search(r"%\S+".join(map(re.escape, message.split("…"))), literals), message
