from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dialog_bench.config.spec import FIELD_NAMES
from dialog_bench.sweeps.sweep_file import read_sweep_file

MINIMAL = 'envs = ["MultiWOZ-v0"]\nalgorithms = ["PPO"]\n'
KEYS = [*FIELD_NAMES, "seeds", "rewards", "grid", "settings.policy_kwargs", "settings.policy"]
VALUES = ["1", "-1", "0.5", "nan", "true", '""', '"x"', "[]", "[1]", '["x"]', "[[1]]", "{}", "{a = 1}", "[{}]"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL + "seed = 3", "Did you mean 'seeds'"),
        (MINIMAL + 'rewards = ["GALE"]', "Did you mean 'GAIL'"),
        (MINIMAL.replace("PPO", "DQM"), "Did you mean 'DQN'"),
        (MINIMAL + "[settings]\nlearning_rte = 1", "Did you mean 'learning_rate'"),
        (MINIMAL + "[reward_options]\nwieght = 1", "Did you mean 'weight'"),
        (MINIMAL + "[[grid]]\nframe = 1", "Did you mean 'frames'"),
        (MINIMAL + "[[grid]]\nframes = 1\n[[grid]]\nframes = 2", "different labels"),
        (MINIMAL + 'label = "../up"', "label: it is part of a directory name"),
        (MINIMAL + 'frames = "many"', "frames must be a valid integer, not 'many'"),
        (MINIMAL + "seeds = 99999999", "seeds must be from 1"),
        (MINIMAL + "[settings]\ngamma = 2020-01-01", "settings must hold finite numbers"),
        (MINIMAL + "frames = " + "[" * 5000, "nested too deeply"),
        (MINIMAL + "#" * 2**20, "over the limit"),
        (MINIMAL + 'demonstrations = "sweep.toml"', "has no effect on PPO with Vanilla"),
        (MINIMAL + '[[grid]]\ncloning_epochs = 2\n[[grid]]\nalgorithms = "BC-PPO"', "cloning_epochs=2 has no effect"),
        ('envs = ["MultiWOZ-v0"]', "algorithms must list at least one value"),
        ("envs = [", "sweep.toml: Invalid"),
    ],
    ids=lambda value: value[-24:],
)
def test_invalid_sweep_file_is_rejected_before_any_run(bench, text, message):
    Path("sweep.toml").write_text(text)
    bench("sweep", "sweep.toml").assert_error(message)
    assert not Path("runs").exists()


def test_default_is_accepted_if_any_grid_uses_it(tmp_path, demonstrations_path):
    path = tmp_path / "sweep.toml"
    path.write_text(f"{MINIMAL}demonstrations = '{demonstrations_path}'\n[[grid]]\n[[grid]]\nrewards = 'GAIL'")
    assert [spec.reward for spec in read_sweep_file(path)] == ["Vanilla", "GAIL"]


def test_byte_order_mark_crlf_letter_case_and_duplicates_do_not_change_the_runs(tmp_path):
    (tmp_path / "plain.toml").write_text(MINIMAL)
    (tmp_path / "variant.toml").write_bytes(b'\xef\xbb\xbfenvs = "multiwoz-v0"\r\n\r\nalgorithms = ["ppo", "PPO"]\r\n')
    assert read_sweep_file(tmp_path / "variant.toml") == read_sweep_file(tmp_path / "plain.toml")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.sampled_from(KEYS), st.sampled_from(VALUES))
def test_any_value_is_accepted_or_rejected_with_the_file_path(tmp_path, key, value):
    path = tmp_path / "sweep.toml"
    path.write_text(f"{MINIMAL}{key} = {value}")
    try:
        assert read_sweep_file(path)
    except ValueError as error:
        assert str(path) in str(error)
