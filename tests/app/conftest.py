import shutil

import pytest
from pages import served


@pytest.fixture(scope="session")
def site(trained, tmp_path_factory):
    folder = shutil.copytree(trained, tmp_path_factory.mktemp("site") / "model")
    (folder / "README.md").write_text(
        "# Mine\n\n## Results\n\nAn mAP of 12.3.\n\n## Limits\n\nTiny.\n\n## Other\n\nNo.\n"
    )
    with served("-m", "modeling_mod", "demo", "--model", folder) as page:
        yield page
