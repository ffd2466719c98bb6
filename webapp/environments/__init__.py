"""The page that describes an environment."""
