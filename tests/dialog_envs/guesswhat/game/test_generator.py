"""Generated scenes, against held-out real scenes."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from dialog_envs.guesswhat import simulate_games
from dialog_envs.guesswhat.game import tables
from dialog_envs.guesswhat.ontology.questions import QUESTION_NAMES
from tests.support.scene_fixtures import (
    JIT,
    compute_tolerance,
    evaluate_expert,
    scale_count,
)


def test_generated_scenes_match_held_out_scene_metrics(shared_data):
    real_options = {"scenes": shared_data / "guesswhat" / "val2017_scenes.jsonl", "split": "test"}
    count = scale_count(10_000)
    extra_tolerance = 0 if JIT else compute_tolerance(count)
    for noise, min_success_rate in ((0.0, 0.97), (0.1, 0.83)):
        generated_result, real_result = (
            evaluate_expert(count, answer_noise=noise),
            evaluate_expert(count, answer_noise=noise, **real_options),
        )
        assert real_result.success_rate >= min_success_rate - extra_tolerance
        for name, tolerance in (
            ("success_rate", 0.03 + extra_tolerance),
            ("chance_rate", 0.02 + extra_tolerance / 5),
            ("objects", 0.5 + 10 * extra_tolerance),
        ):
            assert generated_result[name] == pytest.approx(real_result[name], abs=tolerance)


def test_shipped_statistics_match_the_tool_and_exclude_test_images(shared_data):
    tool = runpy.run_path(str(Path(__file__).parents[4] / "tools" / "fit_guesswhat_scenes.py"))
    file = shared_data / "guesswhat" / "val2017_scenes.jsonl"
    assert len(tool["read_training_scenes"](file)) == 3125 - 410
    assert tool["fit_statistics"](file) == tables.STATISTICS_PATH.read_text(encoding="utf-8")


def test_generated_scenes_have_valid_boxes_and_correlated_categories():
    scenes = simulate_games(scale_count(12_000), rounds=1).scenes
    object_mask = np.arange(20) < scenes["count"][:, None]
    centres, sizes = scenes["boxes"][object_mask][:, :2], scenes["boxes"][object_mask][:, 2:]
    assert (scenes["count"].min(), scenes["count"].max()) == (3, 20)
    assert (sizes > 0).all()
    assert (np.abs(centres - 0.5) + sizes / 2 <= 0.5 + 1e-6).all()
    car, bus, cup = (
        ((scenes["categories"] == QUESTION_NAMES.index(f"category:{name}")) & object_mask).any(axis=1)
        for name in ("car", "bus", "cup")
    )
    assert car[bus].mean() > 2 * car[cup].mean()
