"""What an environment is called in front of people."""


def is_uploaded_mdp(env_id: str) -> bool:
    from synth_engine.envs.registry import TABLE_ID

    return env_id == TABLE_ID


def environment_name(env_id: str) -> str:
    """Every uploaded MDP has the same id. Its file's name is in that of its oracle."""
    return "an uploaded MDP" if is_uploaded_mdp(env_id) else env_id
