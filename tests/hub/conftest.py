import pytest
from huggingface_hub import HfApi, constants, hf_api
from mock_hub import TOKEN, mock_hub
from transformers.utils import hub as transformers_hub


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """This process and its children know only the mock, and no login or cache of the person who runs the tests."""
    with mock_hub() as server:
        home = tmp_path / "hub-home"
        variables = {"HF_ENDPOINT": server.url, "HF_TOKEN": TOKEN, "HF_HUB_DISABLE_XET": "1", "HF_HOME": str(home)}
        for name, value in (variables | {"HF_HUB_CACHE": str(home / "hub")}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / "hub"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(home / "token"))
        # These clients keep the address that they were made with.
        monkeypatch.setattr(hf_api.api, "endpoint", server.url)
        monkeypatch.setattr(transformers_hub, "_hf_api", None)
        assert HfApi().endpoint == transformers_hub.hf_api().endpoint == server.url
        yield server
