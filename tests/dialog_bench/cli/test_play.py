import io
import re
import sys

import pytest


def test_user_can_search_request_a_hint_and_finish_a_dialog(bench, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("nonsense\n999\npolice inform\nhint\npolice-inform(addr)\n138\n"))
    output = bench("play", "-o", "domains=police", "--seed", 0, "--reward", "SeqPrd").assert_success()
    assert "No action matches 'nonsense'" in output
    assert "136 Police-Inform(Post)" in output
    assert "domain 0." in output
    assert "Success, with a return of 7" in output


def test_end_of_input_exits_successfully(bench, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    bench("play").assert_success()


def test_policy_plays_the_requested_number_of_dialogs(bench, run_directory):
    assert bench("play", "run", "--episodes", 2).assert_success().count("with a return of") == 2


@pytest.mark.parametrize("reward", ["GAIL", "AIRL", "OffGAN"])
def test_reward_adds_a_score_to_each_action_and_leaves_the_dialog_unchanged(bench, reward):
    baseline = bench("play", "expert", "--seed", 0).assert_success()
    output = bench("play", "expert", "--seed", 0, "--reward", reward).assert_success()
    output_without_scores, score_count = re.subn(r"; [^\]\n]*score [01]\.\d\d(?=\])", "", output)
    assert output_without_scores == baseline
    assert score_count == baseline.count("\n  [") > 0
