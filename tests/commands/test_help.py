import pytest

from tests.support.commands import assert_refused, gearwatch, succeeds

SLOW_TO_IMPORT = {"numpy", "paho", "rich", "yaml", "aiohttp", "onnxruntime", "cv2", "torch"}


@pytest.mark.parametrize("command", [[], ["watch"], ["train", "ect"]], ids=" ".join)
def test_help_imports_nothing_slow(command):
    result = gearwatch(*command, "--help", environment={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Usage" in result.stdout
    assert "typer" in imported
    assert not imported & SLOW_TO_IMPORT


def test_no_commands_summary_is_cut_short():
    assert "..." not in succeeds("--help").partition("Commands:")[2]


@pytest.mark.parametrize(
    "words", [["alarms", "--note", "seen"], ["maintenance", "--end", "--for", "2h"]], ids=" ".join
)
def test_an_option_that_would_do_nothing_is_refused(words):
    assert_refused(gearwatch(*words), words[1])
