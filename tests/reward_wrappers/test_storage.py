import json

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from reward_wrappers import GAIL, Demonstrations, FrozenModel, OffGAN, SeqAvg, SeqPrd, storage
from tests.support import toy_env


@pytest.fixture
def model_path(models, tmp_path):
    SeqPrd(toy_env.Cue(), model=models[SeqPrd.kind]).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_saved_model_returns_equal_rewards(models, model_path):
    envs = [SeqAvg(toy_env.Cue(), model=model) for model in (models[SeqPrd.kind], model_path, str(model_path))]
    assert (
        toy_env.step_randomly(envs[0], 20) == toy_env.step_randomly(envs[1], 20) == toy_env.step_randomly(envs[2], 20)
    )
    assert envs[1].model.about["demonstrations"] == "100 episodes of a policy, seed 0"


def test_save_is_atomic_and_does_not_overwrite_by_default(models, model_path, monkeypatch):
    before, other = model_path.read_bytes(), models[OffGAN.kind]
    with pytest.raises(FileExistsError):
        other.save(model_path)

    def raise_disk_full(path, content):
        path.touch()
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("pathlib.Path.write_bytes", raise_disk_full)
        other.save(model_path, overwrite=True)
    assert [path.read_bytes() for path in model_path.parent.iterdir()] == [before]
    other.save(model_path, overwrite=True)
    assert OffGAN(toy_env.Cue(), model=model_path).model.kind == "offgan"


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_truncated_or_corrupted_file_is_rejected(models, tmp_path_factory, fraction, is_truncated):
    path = tmp_path_factory.mktemp("damaged") / "model.safetensors"
    models[OffGAN.kind].save(path)
    content = bytearray(path.read_bytes())
    position = int(fraction**4 * len(content))  # Mostly in the header.
    content[position] ^= 0x55
    path.write_bytes(content[:position] if is_truncated else content)
    with pytest.raises(ValueError, match="truncated" if is_truncated else "model.safetensors"):
        OffGAN(toy_env.Cue(), model=path)


def test_file_of_other_kind_version_or_size_is_rejected(model_path, demonstrations, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="holds a SeqAvg and SeqPrd model, not an OffGAN model"):
        OffGAN(toy_env.Cue(), model=model_path)
    with pytest.raises(ValueError, match="not demonstrations"):
        Demonstrations.load(model_path)
    with pytest.raises(FileNotFoundError):
        OffGAN(toy_env.Cue(), model=tmp_path)
    with pytest.raises(ValueError, match=r"end in \.safetensors"):
        demonstrations.save(tmp_path / "demonstrations.npz")
    with pytest.raises(TypeError, match="model must be"):
        OffGAN(toy_env.Cue(), model=3)
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="over the limit"):
        patch.setattr(storage, "MAX_FILE_BYTES", 1000)
        SeqPrd(toy_env.Cue(), model=model_path)
    for metadata, message in (({"reward_wrappers": json.dumps({"version": 2})}, "version 2"), (None, "not saved by")):
        safetensors.numpy.save_file({"x": np.zeros(1)}, model_path, metadata)
        with pytest.raises(ValueError, match=message):
            SeqPrd(toy_env.Cue(), model=model_path)


def test_weights_with_wrong_shape_or_nan_are_rejected(models):
    valid = models[SeqPrd.kind]
    with pytest.raises(ValueError, match="shapes"):
        FrozenModel(valid.kind, valid.encoder[1:], valid.discriminator, valid.familiar, valid.about)
    with pytest.raises(ValueError, match="finite"):
        FrozenModel(valid.kind, valid.encoder * np.nan, valid.discriminator, valid.familiar, valid.about)


def test_model_for_another_env_is_rejected(model_path):
    with pytest.raises(ValueError, match=r"8 features and 6 actions.*392 and 300.*fit-reward"):
        SeqPrd(gym.make("MultiWOZ-v0"), model=model_path)
    with pytest.raises(ValueError, match=r"no shipped model.*fit-reward"):
        SeqPrd(toy_env.Cue())
    same_spaces_env = toy_env.Cue()
    same_spaces_env.observation_space, same_spaces_env.action_space = (
        gym.spaces.MultiBinary(392),
        gym.spaces.Discrete(300),
    )
    with pytest.raises(ValueError, match=r"layout.*fit-reward"):
        SeqPrd(same_spaces_env, model=SeqPrd(gym.make("MultiWOZ-v0")).model)
    with pytest.raises(ValueError, match=r"layout.*fit-reward"):
        SeqPrd(gym.make("MultiWOZConvLab-v0"), model=SeqPrd(gym.make("MultiWOZ-v0")).model)
    cliff_demonstrations = Demonstrations.record(
        gym.make("CliffWalking-v1", max_episode_steps=3), lambda _: 0, episodes=1
    )
    with pytest.raises(ValueError, match="made for CliffWalking-v1"):
        GAIL(gym.make("CliffWalkingSlippery-v1"), demonstrations=cliff_demonstrations)
