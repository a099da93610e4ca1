import subprocess
import sys
from pathlib import Path

import pytest

from tests.dialog_bench.helpers import read_tree


def test_help_imports_no_numerical_library():
    code = (
        "import sys, dialog_bench.cli as cli; cli.app(['--help'], standalone_mode=False);"
        "print(sorted({'torch', 'numba', 'numpy', 'gymnasium', 'pydantic'} & set(sys.modules)))"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "fit-reward" in output
    assert output.endswith("\n[]\n")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --algo PP0", "Did you mean 'PPO'"),
        ("train --algo HER", "HER does not apply"),
        ("train --reward SeqProd", "Did you mean 'SeqPrd'"),
        ("train --env multiwoz", "Did you mean 'MultiWOZ-v0'"),
        ("train --env missing_module:Task-v0", "PYTHONPATH"),
        ("train --set gama=0.9", "Did you mean 'gamma'"),
        ("train --set gamma", "key=value"),
        ("train --set gamma=high", "gamma of PPO must have the type float, not 'high'"),
        ("train --set gamma=lin_0.9", "gamma of PPO must have the type float, not 'lin_0.9'"),
        ("train --set batch_size=1", "batch_size"),
        ("train --set policy_kwargs.net_arc=[8]", "Did you mean 'net_arch'"),
        ("train --set policy_kwargs.net_arch=64", "net_arch of ActorCriticPolicy must have the type"),
        ("train --set warm_start=buffer", "for DQN"),
        ("train --frames 0", "frames must be greater than or equal to 1, not 0"),
        ("train -o patiense=5", "Did you mean 'patience'"),
        ("train --demonstrations missing.zip", "missing.zip does not exist"),
        ("evaluate missing", "does not exist"),
        ("evaluate .", "it has no run.json"),
        ("report .", "no finished run"),
    ],
)
def test_invalid_argument_is_reported_and_nothing_is_written(bench, command, message):
    bench(*command.split()).assert_error(message)
    assert not read_tree(Path())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --set cloning_epochs=3", "cloning_epochs=3 has no effect on PPO with Vanilla"),
        ("train --set reward_options.weight=2", "reward_options.weight=2 has no effect"),
        ("train --frames 5 --set frames=6", "--set frames=6 conflicts"),
        ("train -o patience=5 --set env_options.patience=6", "conflicts"),
        ("train --overwrite", "--overwrite has no effect without --out"),
        ("demo --frames 0", "frames must be"),
        ("evaluate expert -o deterministic=false", "Unknown option 'deterministic'"),
        ("play expert --reward Vanilla", "--reward Vanilla has no effect"),
        ("sweep sweep.toml --ray unused --workers 2", "--workers 2 has no effect with --ray"),
        ("fit-reward models --demonstrations a.zip --episodes 5", "--episodes 5 has no effect"),
        ("fit-reward models --seed 1 --set seed=2", "conflicts with --seed 1"),
        ("score-reward --demonstrations a.zip --policy run", "--policy run has no effect"),
        ("score-reward --overwrite", "--overwrite has no effect without --plot"),
        ("designworld policy restricted --seed 0", "--seed 0 has no effect"),
        ("designworld policy restricted --method forgetful", "--method forgetful has no effect"),
        ("designworld pairs -o deterministic=false", "Unknown option 'deterministic'"),
        ("designworld together --out pair --set eval_every=5", "eval_every=5 has no effect"),
    ],
)
def test_option_without_effect_is_an_error(bench, command, message):
    bench(*command.split()).assert_error(message)
    assert not read_tree(Path())
