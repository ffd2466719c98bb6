"""The one batched rollout of a search: in a compiled model, in Gymnasium or on a table."""
