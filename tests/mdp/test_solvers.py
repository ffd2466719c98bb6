from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from benchmarks.mdp import for_quantecon, random_mdp, slippery_grid
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.mdp.problems import environment_problem
from synth_engine.mdp.settings import METHODS, solve_settings
from synth_engine.mdp.solving import error_bound, solve
from synth_engine.mdp.tiles import tile_world
from synth_engine.mdp.transitions import Transitions

every_method = pytest.mark.parametrize("method", METHODS)


def solved(mdp, **choices):
    return solve(mdp, solve_settings(**choices))


def table(*outcomes, actions=("stay", "go")):
    """Outcomes are (state, action, successor, probability, reward, ends)."""
    states = 1 + max(max(outcome[0], outcome[2]) for outcome in outcomes)
    return Transitions.of(outcomes, "ABCDEFGHIJKL"[:states], actions).compile()


def test_policy_iteration_takes_the_articles_steps():
    sweeps, evaluations = [0], []

    def watch(step, estimates):
        if step and step.phase == "improvement":
            evaluations.append(estimates.values.copy())
            sweeps.append(0)
        elif step:
            sweeps[-1] += 1

    solve(tile_world().compile(), solve_settings(gamma=0.9, method="policy"), watch=watch)
    # The article counts from zero: 185 and 16.
    assert sweeps == [186, 17, 0]
    assert evaluations[0] == pytest.approx([-8.616567, -7.079419, 10, 7.610799, 5.675547], abs=1e-6)


@every_method
def test_the_tile_world_has_the_articles_optimum(method):
    solution = solved(tile_world().compile(), gamma=0.9, method=method)
    assert solution.converged
    assert solution.policy.tolist() == [1, 1, 0, 0, 0]
    assert solution.values == pytest.approx([5.675547, 7.610799, 10, 7.610799, 5.675547], abs=1e-6)


def test_the_tile_world_is_adjustable():
    world = tile_world(length=4, goal=3, slip=0, move_reward=-2, goal_reward=16)
    assert solved(world.compile(), gamma=0.5).values == pytest.approx([-1.5, 1, 6, 16])


@every_method
@pytest.mark.parametrize(
    ("env_id", "gamma", "value"),
    [
        ("FrozenLake-v1", 0.99, 0.542025932),
        ("FrozenLake-v1", 1, 0.823529412),
        ("Taxi-v4", 0.99, 6.327464315),
        ("Taxi-v4", 1, 7.93),
        ("CliffWalking-v1", 0.99, -12.2478977),
        ("CliffWalking-v1", 1, -13),
    ],
)
def test_toy_text_has_its_known_start_value(env_id, gamma, value, method):
    mdp = environment_problem(env_id).mdp
    solution = solved(mdp, gamma=gamma, method=method)
    assert solution.converged
    assert mdp.start_value(solution.values) == pytest.approx(value, abs=2e-9)


def test_blackjack_has_the_policy_in_sutton_and_bartos_figure():
    problem = environment_problem("Blackjack-v1")
    policy = solved(problem.mdp, gamma=1).policy
    sticks = dict(zip(problem.transitions.state_names, policy == 0, strict=True))

    def lowest_stick(dealer, ace):
        return next(n for n in range(12, 22) if sticks[f"sum={n} dealer={dealer} ace={ace}"])

    assert [lowest_stick(card, 0) for card in range(1, 11)] == [17, 13, 13, 12, 12, 12] + [17] * 4
    assert [lowest_stick(card, 1) for card in range(1, 11)] == [19] + [18] * 7 + [19, 19]


@every_method
def test_undiscounted_ties_do_not_walk_into_a_wall(method):
    mdp = environment_problem("FrozenLake-v1", {"is_slippery": False}).mdp
    policy = solved(mdp, gamma=1, method=method).policy
    env = gym.make("FrozenLake-v1", is_slippery=False)
    state, over = env.reset(seed=0)[0], False
    while not over:
        state, reward, terminated, truncated, _ = env.step(int(policy[state]))
        over = terminated or truncated
    assert (reward, terminated) == (1, True)


@every_method
def test_undiscounted_a_costly_exit_beats_waiting_forever_for_free(method):
    mdp = table((0, 0, 0, 1, 0, False), (0, 1, 1, 1, -1, False))
    solution = solved(mdp, gamma=1, method=method)
    assert (solution.policy[0], solution.values[0]) == (1, -1)


@every_method
def test_undiscounted_values_are_exact_where_sweeps_barely_move_them(method):
    rarely = [(0, action, 1, 1e-11, 0, False) for action in (0, 1)]
    waits = [(0, 0, 0, 1 - 1e-11, 0, False), (0, 1, 0, 1 - 1e-11, 6e-11, False)]
    mdp = table(*rarely, *waits, (1, 0, 2, 1, 1, True))
    assert solved(mdp, gamma=1, method=method).values[0] == pytest.approx(7, rel=1e-4)


@every_method
@pytest.mark.parametrize(
    ("outcomes", "reason"),
    [
        ([(0, 0, 1, 1, -1, False), (1, 0, 0, 1, -1, False)], "no terminal state"),
        ([(0, 0, 2, 1, 0, True), (1, 0, 1, 1, -1, False)], "No policy terminates from state 'B'"),
        ([(0, 0, 0, 1, 1, False), (0, 1, 1, 1, 0, True)], "state 'A' a policy can earn reward"),
    ],
)
def test_undiscounted_says_why_there_is_no_answer(outcomes, reason, method):
    with pytest.raises(PolicyscopeError, match=reason):
        solved(table(*outcomes), gamma=1, method=method)


@settings(max_examples=150)
@given(seed=st.integers(0, 10**6), method=st.sampled_from(list(METHODS)))
def test_undiscounted_agrees_with_trying_every_policy(seed, method):
    """Many steps are free, so ties and endless loops abound. State 4 is terminal."""
    rng = np.random.default_rng(seed)
    successors = rng.integers(5, size=(4, 2, 2))
    rewards = np.where(
        successors == 4, rng.integers(-2, 3, (4, 2, 2)), -rng.integers(2, size=(4, 2, 1))
    )
    successors[:, 0, 0] += successors[:, 0, 0] == np.arange(4)
    successors[3, 0, 0] = 4
    outcomes = [
        (s, a, n, 0.5, rewards[s, a, k], False) for (s, a, k), n in np.ndenumerate(successors)
    ]
    terminating = {}
    for policy in product((0, 1), repeat=4):
        steps = np.eye(5)[successors[range(4), policy]].mean(axis=1)[:, :4]
        if np.abs(np.linalg.eigvals(steps)).max() < 1 - 1e-6:
            earned = rewards[range(4), policy].mean(axis=1)
            terminating[policy] = np.linalg.solve(np.eye(4) - steps, earned)
    assume(terminating and rewards[successors != 4].max(initial=0) <= 0)
    solution = solved(table(*outcomes), gamma=1, method=method)
    best = np.max(list(terminating.values()), axis=0)
    assert solution.values[:4] == pytest.approx(best)
    assert terminating[tuple(solution.policy[:4])] == pytest.approx(best)


@every_method
def test_actions_that_tie_but_for_rounding_do_not_alternate(method):
    tenths = [(0, 0, 1 + step % 2, 0.1, 1, False) for step in range(10)]
    halves = [(0, 1, successor, 0.5, 1, False) for successor in (1, 2)]
    mdp = table(*tenths, *halves, (1, 0, 0, 1, 0.3, False), (2, 0, 0, 1, 0.7, False))
    solution = solved(mdp, gamma=0.9, method=method)
    assert solution.converged
    assert solution.values[0] == pytest.approx((1 + 0.9 * 0.5) / (1 - 0.81))


def test_repeated_successors_add_up():
    mdp = table(*[(0, 0, 1, 0.1, 2, False)] * 10, (1, 0, 1, 1, 1, False))
    assert mdp.probabilities == pytest.approx([1, 1])
    assert solved(mdp, gamma=0.5).values == pytest.approx([3, 2])


def test_a_row_that_sums_to_less_than_one_is_refused_by_name():
    with pytest.raises(PolicyscopeError, match=r"action 'go' in state 'B' sum to 0\.9, not 1"):
        table((0, 0, 1, 1, 0, False), *[(1, 1, 0, 0.1, 0, False)] * 9)


@every_method
@pytest.mark.parametrize("unit", [1e-14, 1e14])
def test_the_rewards_unit_does_not_matter(unit, method):
    mdp = tile_world(move_reward=-unit, goal_reward=10 * unit).compile()
    solution = solved(mdp, gamma=0.9, method=method)
    assert solution.converged
    assert solution.values[:2] / unit == pytest.approx([5.675547, 7.610799])


@settings(max_examples=60)
@given(
    shape=st.tuples(st.integers(1, 60), st.integers(1, 5), st.integers(1, 6)),
    gamma=st.sampled_from([0, 0.5, 0.95, 0.99]),
    method=st.sampled_from(list(METHODS)),
    seed=st.integers(0, 1000),
)
def test_random_mdps_agree_with_quantecon(shape, gamma, method, seed):
    transitions = random_mdp(*shape, seed)
    expected = for_quantecon(transitions, gamma).solve("pi")
    mdp = transitions.compile()
    solution = solved(mdp, gamma=gamma, method=method)
    assert solution.converged
    assert solution.policy.tolist() == expected.sigma.tolist()
    assert np.abs(solution.values - expected.v).max() <= error_bound(mdp, solution) + 1e-11 < 1e-7


@pytest.mark.parametrize("method", ["modified", "linear"])
def test_a_large_random_mdp_agrees_with_quantecon(method):
    transitions = random_mdp(20_000, 4, 5)
    expected = for_quantecon(transitions, 0.99).solve("mpi", epsilon=1e-9)
    solution = solved(transitions.compile(), gamma=0.99, method=method)
    assert np.abs(solution.values - expected.v).max() < 1e-7


def test_a_discount_very_close_to_one_still_converges():
    transitions = random_mdp(50, 3, 1)
    solution = solved(transitions.compile(), gamma=0.999999)
    assert solution.converged
    assert solution.values == pytest.approx(for_quantecon(transitions, 0.999999).solve("pi").v)


def test_the_far_corner_of_a_large_grid():
    solution = solved(slippery_grid(316).compile(), gamma=0.99)
    assert solution.converged
    assert solution.values[0] == pytest.approx(-99.959730, abs=1e-6)


@every_method
def test_a_solve_that_is_cut_short_says_so(method):
    mdp = environment_problem("FrozenLake-v1").mdp
    capped = solved(mdp, method=method, max_sweeps=3)
    stopped = solve(mdp, solve_settings(method=method), should_stop=lambda: True)
    assert (capped.converged, capped.stop_reason) == (False, "reached the limit of 3 sweeps")
    assert (stopped.converged, stopped.sweeps) == (False, 1)


@pytest.mark.parametrize("gamma", [-0.1, 1.01, float("nan")])
def test_gamma_must_be_from_zero_to_one(gamma):
    with pytest.raises(PolicyscopeError, match="gamma"):
        solve_settings(gamma=gamma)


@pytest.mark.parametrize(
    ("source", "error", "reason"),
    [
        (("CartPole-v1",), PolicyscopeError, "it has 4 state variables"),
        (("Taxi-v4", {"fickle_passenger": True}), PolicyscopeError, "full table"),
        (("five-tiles", {"goal": 5}), PolicyscopeError, "from 0 to 4"),
        (("five-tiles", {"width": 5}), PolicyscopeError, "width"),
        (("five-tiles", {"length": 10**9}), LimitError, "1,000,000,000 states"),
        (("Pendulum-v1", {}, 10**5), LimitError, "states"),
        (("Taxi-v4", {}, 50), PolicyscopeError, "no grid resolution"),
    ],
)
def test_a_source_that_cannot_be_solved_is_refused(source, error, reason):
    with pytest.raises(error, match=reason):
        environment_problem(*source)
