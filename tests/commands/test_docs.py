"""What the manual names must exist: keys, commands, options, pages and headings."""

import re
import subprocess

import pytest
from typer.main import get_command

from gearwatch.cli.main import app
from gearwatch.config.load import load_config
from gearwatch.config.simulator import Rig, Step
from scripts.write_config_reference import PAGE, page_text
from tests.support.manual import CODE_BLOCK, PAGES
from tests.support.needs import REPOSITORY, program
from tests.support.typed_configs import from_the_docs

CONFIGS = [
    *from_the_docs(),
    *(path.read_text() for path in sorted(REPOSITORY.glob("examples/*.yaml"))),
]
OTHER_PROGRAMS_OPTIONS = {"--prefix", "--system-site-packages", "--only"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def options_of(command):
    """With those of the commands below it."""
    own = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
    return own.union({"--help"}, *map(options_of, getattr(command, "commands", {}).values()))


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not (target.exists() and anchor):
        return target.exists()
    headings = re.findall(r"(?m)^#+ (.*)", prose(target))
    return anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_configuration_reference_is_current():
    assert PAGE.read_text() == page_text(), "run scripts/write_config_reference.py"


@pytest.mark.parametrize("text", CONFIGS, ids=range(len(CONFIGS)))
def test_every_example_configuration_loads(text, tmp_path):
    for name in re.findall(r"(?:model|path|_file): ([\w.-]+)", text):
        (tmp_path / name).write_text("x")
    for name in re.findall(r"ca_file: (\S+)", text):
        words = f"req -x509 -newkey ed25519 -nodes -keyout key -subj /CN=plant -out {name}"
        subprocess.run([program("openssl"), *words.split()], cwd=tmp_path, check=True)
    (tmp_path / "example.yaml").write_text(text)
    assert load_config(tmp_path / "example.yaml").sensors


@each_page
def test_commands_and_options_in_prose_exist(page):
    root = get_command(app)
    for quoted in re.findall(r"`([^`]+)`", prose(page)):
        words = quoted.removeprefix("sudo ").split()
        if words[0] == "gearwatch" and words[1:] and not words[1].startswith("-"):
            words = words[1:]
            assert words[0] in root.commands, quoted
        if words[0] in root.commands or words[0].startswith("--"):
            known = options_of(root.commands.get(words[0], root)) | OTHER_PROGRAMS_OPTIONS
            assert set(re.findall(r"--\w[\w-]*", quoted)) <= known, quoted


def test_the_list_of_commands_has_them_all():
    table = (REPOSITORY / "docs" / "commands.md").read_text().split("\n\n")[1]
    assert set(re.findall(r"`(\w+)`", table)) == set(get_command(app).commands)


def test_the_reasons_to_look_up_are_the_agents_own_words():
    page = (REPOSITORY / "docs" / "operations.md").read_text()
    table = re.search(r"(?m)^\| The reason has .*(\n\|.*)*", page)[0]
    reasons = re.findall(r"`([^`]+)`", "".join(re.findall(r"(?m)^\|[^|]*", table)))
    files = [*REPOSITORY.glob("agent/**/*.py"), *REPOSITORY.glob("models/**/*.py")]
    source = "".join(file.read_text() for file in files)
    assert reasons
    assert [reason for reason in reasons if reason not in source] == []


def test_the_simulators_page_has_the_keys_that_the_reference_leaves_to_it():
    page = (REPOSITORY / "docs" / "simulator.md").read_text()
    named = set(re.findall(r"(\w+)[`:]", page))
    assert {*Rig.model_fields, *Step.model_fields} - named == set()


def test_the_readme_lists_every_page():
    listed = re.findall(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text())
    assert sorted(listed) == [page.name for page in PAGES[1:]]


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_pages_that_the_source_names_exist():
    files = [*REPOSITORY.glob("agent/gearwatch/**/*.py"), *REPOSITORY.glob("benchmarks/**/*.py")]
    links = {link for f in files for link in re.findall(r"docs/\w+\.md[#\w-]*", f.read_text())}
    assert links
    assert [link for link in links if not leads_somewhere(link, PAGES[0])] == []
