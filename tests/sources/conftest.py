import pytest


@pytest.fixture
def save(tmp_path):
    """`save(content, name)` writes text or bytes exactly, and gives the path."""

    def save(content, name="scores.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(params=[None, 1], ids=["whole", "in-pieces"])
def budget(request):
    """No budget, and one that cuts a file every few lines."""
    return request.param
