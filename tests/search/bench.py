"""A search's parts around a made-up rollout, in which a program's true worth is known."""

import numpy as np

from synth_engine.envs.task import make_task
from synth_engine.language.dsl import builtin_dsl
from synth_engine.machine.genes import CONSTANT
from synth_engine.rollout.base import SEGMENTS, Played, Rollout
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import Front
from synth_engine.search.pool import Pool
from synth_engine.search.race import hopeful, race, shortlist
from synth_engine.search.score import Score
from synth_engine.search.space import ProgramSpace
from synth_engine.search.validation import Validation
from synth_engine.settings import make_settings

TASK = make_task("Pendulum-v1")
SPACE = ProgramSpace(TASK.signature, builtin_dsl("control"), make_settings())
ROWS = Dataset.of(
    TASK.signature.output,
    np.random.default_rng(0).uniform(-1, 1, (512, 3)),
    np.random.default_rng(1).uniform(-1, 1, 512),
)
SCENARIOS = 64


def luck(scenario):
    """What a scenario adds to any return. It dwarfs the differences between programs."""
    return 50 * np.sin(12.9898 * scenario)


class MadeUp(Rollout):
    block, step_work, description = 1, 1.0, "made up"

    def __init__(self, earns):
        """`earns(constants, scenario)` is a whole episode's return, or that after each segment."""
        super().__init__(TASK, SPACE, 0)
        self.earns, self.episodes = earns, 0

    def play(self, genes, blocks, segments=SEGMENTS):
        returns = np.zeros((len(genes), SEGMENTS, len(blocks)))
        for row, own in zip(returns, genes, strict=True):
            constants = own["value"][own["symbol"] == CONSTANT]
            for k, scenario in enumerate(blocks):
                row[:, k] = self.earns(constants, scenario) + luck(scenario)
        self.episodes += len(genes) * len(blocks)
        return Played(returns[:, :segments], len(genes) * len(blocks) * segments)

    def record(self, policy, blocks, count=None):
        raise NotImplementedError


class Bench:
    """The reference earns 0 and luck, and leads a random policy by 10."""

    def __init__(self, earns, goal="return", space=SPACE, rows=ROWS, least=SCENARIOS):
        blocks, self.rollout = np.arange(SCENARIOS), MadeUp(earns)
        reference = np.array([luck(blocks)] * 2)
        validation = Validation(
            1, blocks, SCENARIOS, least, (2, SEGMENTS), reference, 10.0, (2.0, 8.0)
        )
        self.front = Front(
            Score.of(goal, rows, space.signature), validation, space.max_tokens, space.width
        )
        self.evaluator, self.rng = Evaluator(space, Pool(), self.rollout), np.random.default_rng(0)

    def race(self, texts, work=np.inf, are_siblings=False):
        front, evaluator = self.front, self.evaluator
        candidates = hopeful(front, evaluator.space.genes(texts), evaluator, texts)
        candidates = shortlist(front, candidates, evaluator, work, self.rng, are_siblings)
        race(front, candidates, evaluator, work, self.rng)
        return front.texts.get(front.best())
