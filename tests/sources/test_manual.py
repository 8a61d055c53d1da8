import re

from cutline._errors import CODES


def test_the_manual_lists_every_code(root):
    section = (root / "docs" / "input.md").read_text(encoding="utf-8").partition("## Error codes")[2]
    assert dict(re.findall(r"^\| `([a-z-]+)` \| (.+) \|$", section, re.MULTILINE)) == CODES


def test_every_code_that_reading_raises_is_listed(root):
    source = "".join(
        path.read_text(encoding="utf-8") for path in (root / "src/cutline/_sources").rglob("*.py")
    )
    raised = set(re.findall(r'(?:InputError|refusal)\(\s*"([a-z-]+)",', source))
    assert "ragged-row" in raised
    assert raised <= set(CODES)
