"""Outcome models, which the tests of learning and of steering share."""

from pathlib import Path

import pytest
from outcome_pushes import RIG, made_pushes

import pushlab
from pushlab.learning.outcome.model import OutcomeModel


@pytest.fixture(scope="session")
def model():
    return OutcomeModel.fit(made_pushes(150), RIG)


@pytest.fixture(scope="session")
def version_1_path():
    """Learnt from simulated pushes on a 0.08 x 0.06 x 0.22 m box. It is never made again."""
    return Path(__file__).parent / "learning/outcome/outcome_model_v1.json"


@pytest.fixture(scope="session")
def tall_model(version_1_path):
    return pushlab.load_model(version_1_path)
