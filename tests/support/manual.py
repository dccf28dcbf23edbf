"""The README and the pages of docs/, and the commands that they print."""

import re

from tests.support.needs import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"(?s)```\w*\n(.*?)```")


def printed_commands(page):
    """Each line of a code block that calls gearwatch, without its comment."""
    code = "".join(CODE_BLOCK.findall(page.read_text())).replace("\\\n", "")
    lines = [re.sub(r"\s+#.*", "", line).strip() for line in code.splitlines()]
    return [line for line in lines if re.search(r"(^|[\s/])gearwatch [a-z-]", line.split("#")[0])]
