import os
import runpy
from unittest.mock import patch


def test_a_subprocess_of_the_demo_uses_the_demos_folder(tmp_path):
    with patch.dict(os.environ, CHAT_DATA_DIR=str(tmp_path)):
        # The second time with the environment that the first one leaves.
        for _ in range(2):
            runpy.run_module("chatsite.demo_settings")
            assert os.environ["CHAT_DATA_DIR"] == str(tmp_path / "demo")
